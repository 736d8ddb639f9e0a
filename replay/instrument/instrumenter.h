// The SPIR-V rewriter that the instrumentation passes share. It gives the shader a report buffer:
// an extra storage buffer of 32-bit words, in which the added code records its results. The host
// reads that buffer back after the dispatch.
#pragma once

#include "replay/spirv/analysis/analysis.h"
#include "replay/spirv/builder.h"

namespace vkr {

struct InstrumentedShader {
  // The rewritten shader. Its `interface` does not list the report buffer.
  Shader shader;
  // The binding number of the report buffer, which is in descriptor set 0.
  uint32_t binding = 0;
  // The contents that the report buffer must have before the dispatch.
  Words report;
};

// Throws if the size cannot be evaluated.
Groups workgroup_size_of(const Shader& shader);

// Adds code to a shader. Code is only ever inserted within an existing block, and code that needs
// branches goes into new functions. The shader's control flow stays as it is, so instructions that
// vkreplay does not know need no change.
class Instrumenter : public spirv::Builder {
 public:
  explicit Instrumenter(const Analysis& analysis);

  // Declares the capability, unless the shader already does.
  void require(spv::Capability capability);
  // Appends words to the report buffer, and returns the index of the first.
  uint32_t reserve(const Words& initial);

  // Each of these emits code. The operands and results are ids of 32-bit unsigned values or of
  // booleans. Only `amount` and `component` are plain numbers.
  uint32_t uint_op(spv::Op op, const Words& operands) { return value(op, uint_type(), operands); }
  uint32_t bool_op(spv::Op op, const Words& operands) { return value(op, bool_type(), operands); }
  uint32_t plus(uint32_t id, uint32_t amount) {
    return uint_op(spv::OpIAdd, {id, constant(amount)});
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
  // These access the word at `index` of the report buffer atomically. `index` is an id too.
  uint32_t load(uint32_t index);
  void store(uint32_t index, uint32_t word);
  // Stores four words with one plain store, from word 4 * `index` on.
  void store_four(uint32_t index, const Words& words);
  // Returns the id of the value that the word held before.
  uint32_t atomic(spv::Op op, uint32_t index, uint32_t operand);
  void call(uint32_t function, Words arguments);
  // Emits a loop that runs `body` with the ids of each index and each value. Drivers inline every
  // function call, so a loop compiles much faster than a copy of `body` for each value.
  void for_each(const Words& values, const std::function<void(uint32_t, uint32_t)>& body);

  // Emits a loop that runs `body` with the id of each index from `first` up to `end`. All three
  // operands are ids.
  void loop(uint32_t first, uint32_t end, uint32_t step, const std::function<void(uint32_t)>& body);
  void repeat(uint32_t count, const std::function<void(uint32_t)>& body) {
    loop(constant(0), constant(count), constant(1), body);
  }
  // Declares a variable of the type in Private or Workgroup storage, and returns its id.
  uint32_t global(spv::StorageClass storage, uint32_t of_type);
  // Declares a zero-initialised array of words in Private storage, and returns the variable's id.
  uint32_t private_words(uint32_t count);
  // Emits a pointer to one word of such an array. `index` is an id.
  uint32_t private_word(uint32_t array, uint32_t index);
  // Makes `function` the entry point. It must call entry(), which is the original one.
  void wrap_entry(uint32_t function) { wrapper_ = function; }
  uint32_t entry() const {
    return analysis_.module.entry_point(analysis_.shader.state.entry_point)[2];
  }

  // Assembles and validates the instrumented shader. Throws if it is not valid SPIR-V. `compiler`
  // helps to find spirv-val, as in validate_variant().
  InstrumentedShader finish_shader(const std::string& compiler);

 private:
  void disable_unrolling();
  uint32_t declare_report(uint32_t element, uint32_t stride_bytes);
  uint32_t pointer_to(uint32_t index);
  uint32_t variable(spv::StorageClass storage, uint32_t pointee);
  void annotate(spv::Op op, const Words& operands);

  const Analysis& analysis_;
  InstrumentedShader instrumented_;
  // The index of the first instruction after the module's annotations, where new ones are inserted.
  size_t annotations_end_ = 0;
  // The memory scope of atomic operations on the report buffer.
  uint32_t scope_ = spv::ScopeDevice;
  uint32_t report_variable_ = 0;  // It is declared when code first uses it.
  // The report buffer as an array of uvec4, or 0 until store_four() needs it.
  uint32_t vector_variable_ = 0;
  // The id of the function that replaces the entry point, or 0.
  uint32_t wrapper_ = 0;
  // The ids of each built-in's variable and of its type.
  std::map<uint32_t, std::pair<uint32_t, uint32_t>> builtins_;
  // The global variables that must be added to the interface list of OpEntryPoint.
  std::set<uint32_t> interface_;
};

}  // namespace vkr
