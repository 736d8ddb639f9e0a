// What every instrumented shader has: a buffer of 32-bit words to report into.
#pragma once

#include "common/format/shader.h"
#include "replay/instrument/flow.h"
#include "replay/spirv/builder.h"

namespace vkr {

struct InstrumentedShader {
  Shader shader;         // Its interface does not list the report.
  uint32_t binding = 0;  // Of the report, in set 0.
  Words report;          // As it must be before the dispatch.
};

// A shader's module with all that is known of it. Refers to the shader.
struct Analysis {
  explicit Analysis(const Shader& given)
      : shader(given),
        module(given.spirv, given.label),
        types(module, given.state.specialization),
        flow(module, given.state.entry_point) {}

  const spirv::Instruction& at(size_t place) const { return module.instructions()[place]; }
  uint32_t type_of(uint32_t id) const { return module.definition(id).result_type(); }

  const Shader& shader;
  spirv::Module module;
  spirv::Types types;
  spirv::Flow flow;
};

// Code is only ever added within a block, and what needs branches goes in functions, so that
// instructions which we do not know need no change.
class Probe : public spirv::Builder {
 public:
  explicit Probe(const Analysis& analysis);

  void require(spv::Capability capability);
  // More words in the report; returns the index of the first.
  uint32_t reserve(const Words& initial);

  // These take and give ids of 32-bit unsigned values, or of booleans.
  uint32_t number(spv::Op op, const Words& operands) { return value(op, uint_type(), operands); }
  uint32_t test(spv::Op op, const Words& operands) { return value(op, bool_type(), operands); }
  uint32_t plus(uint32_t id, uint32_t amount) {
    return number(spv::OpIAdd, {id, constant(amount)});
  }
  uint32_t least(uint32_t a, uint32_t b) {
    return number(spv::OpSelect, {test(spv::OpULessThan, {a, b}), a, b});
  }
  uint32_t builtin(spv::BuiltIn which, uint32_t component = 0);
  uint32_t load(uint32_t index);
  void store(uint32_t index, uint32_t word);
  // Returns what the word held.
  uint32_t atomic(spv::Op op, uint32_t index, uint32_t operand);
  void call(uint32_t function, Words arguments);
  // A loop that gives `body` the index and each of the values. Every call of a function is inlined,
  // so a driver compiles that far sooner than `body` written out for each.
  void for_each(const Words& values, const std::function<void(uint32_t, uint32_t)>& body);

  void repeat(uint32_t count, const std::function<void(uint32_t)>& body);
  // An array of words for each invocation, all 0 at first.
  uint32_t private_words(uint32_t count);
  // The shader starts with this function instead, which is to call entry().
  void wrap_entry(uint32_t function) { wrapper_ = function; }
  uint32_t entry() const {
    return analysis_.module.entry_point(analysis_.shader.state.entry_point)[2];
  }

  // Throws if the result is not valid SPIR-V.
  InstrumentedShader done(const std::string& compiler);

 private:
  void keep_loops();
  uint32_t pointer_to(uint32_t index);
  uint32_t variable(spv::StorageClass storage, uint32_t pointee);
  void annotate(spv::Op op, const Words& operands);

  const Analysis& analysis_;
  InstrumentedShader probed_;
  size_t annotations_ = 0;
  uint32_t scope_ = spv::ScopeDevice;
  uint32_t report_ = 0;
  uint32_t wrapper_ = 0;
  std::map<uint32_t, std::pair<uint32_t, uint32_t>> builtins_;  // The variable, and its type.
  std::set<uint32_t> interface_;
};

}  // namespace vkr
