// What instrumenting and rewriting share: it adds code, variables and built-ins to a compute
// shader, and can put another function in front of its entry point.
#pragma once

#include <set>

#include "replay/spirv/analysis/analysis.h"
#include "replay/spirv/analysis/builtin_loads.h"
#include "replay/spirv/builder.h"

namespace vkr {

// Code is only ever inserted within an existing block, and code that needs branches goes into new
// functions. The shader's control flow stays as it is, so instructions that vkreplay does not know
// need no change.
class ShaderEditor : public spirv::Builder {
 public:
  explicit ShaderEditor(const Analysis& analysis);

  // Declares the capability, unless the shader already does.
  void require(spv::Capability capability);
  void annotate(spv::Op op, const Words& operands);

  // Each of these emits code. The operands and results are ids of 32-bit unsigned values or of
  // booleans. Only `amount` and `component` are plain numbers.
  uint32_t uint_op(spv::Op op, const Words& operands) { return value(op, uint_type(), operands); }
  uint32_t bool_op(spv::Op op, const Words& operands) { return value(op, bool_type(), operands); }
  uint32_t plus(uint32_t id, uint32_t amount) {
    return uint_op(spv::OpIAdd, {id, constant(amount)});
  }
  uint32_t times(uint32_t id, uint32_t amount) {
    return uint_op(spv::OpIMul, {id, constant(amount)});
  }
  uint32_t select(uint32_t condition, uint32_t if_true, uint32_t if_false) {
    return uint_op(spv::OpSelect, {condition, if_true, if_false});
  }
  uint32_t minimum(uint32_t a, uint32_t b) {
    return select(bool_op(spv::OpULessThan, {a, b}), a, b);
  }
  uint32_t maximum(uint32_t a, uint32_t b) {
    return select(bool_op(spv::OpULessThan, {a, b}), b, a);
  }
  uint32_t builtin(spv::BuiltIn which, uint32_t component = 0);
  // The position of a built-in vector in a grid that starts at `first`. x counts fastest.
  uint32_t position_in(spv::BuiltIn which, const Groups& first, const Groups& size);
  // Replaces the load by `value`, which is a uvec3 or a uint that the pending code computes.
  void replace_load(const BuiltinLoad& load, uint32_t value);

  // Adds a function without a result, and returns its id.
  uint32_t procedure(const Words& parameter_types, const std::function<void(const Words&)>& body);
  void call(uint32_t function, Words arguments);
  // Emits a loop that runs `body` with the ids of each index and each value. Drivers inline every
  // function call, so a loop compiles much faster than a copy of `body` for each value.
  void for_each(const Words& values, const std::function<void(uint32_t, uint32_t)>& body);

  // Emits a loop that runs `body` with the id of each index from `first` up to `end`. All three
  // operands are ids.
  void loop(uint32_t first, uint32_t end, uint32_t step, const std::function<void(uint32_t)>& body,
            spv::LoopControlMask control = spv::LoopControlDontUnrollMask);
  void repeat(uint32_t count, const std::function<void(uint32_t)>& body) {
    loop(constant(0), constant(count), constant(1), body);
  }
  // Declares a variable of the type in storage other than Function or Input, and returns its id.
  uint32_t global(spv::StorageClass storage, uint32_t of_type);
  // Declares a zero-initialised array of words in Private storage, and returns the variable's id.
  uint32_t private_words(uint32_t count);
  // Emits a pointer to one word of such an array. `index` is an id.
  uint32_t private_word(uint32_t array, uint32_t index);
  // Makes `function` the entry point. It must call entry(), which is the original one.
  void wrap_entry(uint32_t function) { wrapper_ = function; }
  uint32_t entry() const { return analysis_.entry_function(); }

  // Returns the module with all changes. Call it once.
  Words finish_module();

 protected:
  const Analysis& analysis_;
  std::set<uint32_t> added_capabilities_;

 private:
  uint32_t variable(spv::StorageClass storage, uint32_t pointee);

  // The index of the first instruction after the module's annotations, where new ones are inserted.
  size_t annotations_end_ = 0;
  uint32_t wrapper_ = 0;  // The id of the function that replaces the entry point, or 0.
  // The ids of each built-in's variable and of its type.
  std::map<uint32_t, std::pair<uint32_t, uint32_t>> builtins_;
  // The global variables that must be added to the interface list of OpEntryPoint.
  std::set<uint32_t> interface_;
};

}  // namespace vkr
