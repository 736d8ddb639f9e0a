// The SPIR-V rewriter that the instrumentation passes share. It gives the shader a report buffer:
// an extra storage buffer of 32-bit words, in which the added code records its results. The host
// reads that buffer back after the dispatch.
#pragma once

#include "replay/spirv/shader_editor.h"

namespace vkr {

struct InstrumentedShader {
  // The rewritten shader. Its `interface` does not list the report buffer.
  Shader shader;
  // The binding number of the report buffer, which is in descriptor set 0.
  uint32_t binding = 0;
  // The contents that the report buffer must have before the dispatch.
  Words report;
};

class Instrumenter : public ShaderEditor {
 public:
  explicit Instrumenter(const Analysis& analysis);

  // Appends words to the report buffer, and returns the index of the first.
  uint32_t reserve(const Words& initial);

  // These access the word at `index` of the report buffer atomically. `index` is an id too.
  uint32_t load(uint32_t index);
  void store(uint32_t index, uint32_t word);
  // Stores four words with one plain store, from word 4 * `index` on.
  void store_four(uint32_t index, const Words& words);
  // Returns the id of the value that the word held before.
  uint32_t atomic(spv::Op op, uint32_t index, uint32_t operand);
  // These access a word of an array from private_words(). `index` is an id.
  uint32_t load_private(uint32_t array, uint32_t index) {
    return uint_op(spv::OpLoad, {private_word(array, index)});
  }
  void store_private(uint32_t array, uint32_t index, uint32_t word) {
    statement(spv::OpStore, {private_word(array, index), word});
  }
  // Emits the first position in `targets` of the block that a conditional branch or a switch goes
  // to. `targets` starts with the true target and the false one, or with the default.
  uint32_t branch_choice(const spirv::Instruction& branch, const Words& targets);

  // Assembles and validates the instrumented shader. Throws if it is not valid SPIR-V. `compiler`
  // helps to find spirv-val, as in validate_variant().
  InstrumentedShader finish_shader(const std::string& compiler);

 private:
  void disable_unrolling();
  uint32_t declare_report(uint32_t element, uint32_t stride_bytes);
  uint32_t pointer_to(uint32_t index);

  InstrumentedShader instrumented_;
  // The memory scope of atomic operations on the report buffer.
  uint32_t scope_ = spv::ScopeDevice;
  uint32_t report_variable_ = 0;  // It is declared when code first uses it.
  // The report buffer as an array of uvec4, or 0 until store_four() needs it.
  uint32_t vector_variable_ = 0;
};

}  // namespace vkr
