// The types and components of a shader's values, as the check for undefined values needs them.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr::undefined {

// A value is flattened into its scalars, in the order of their indices. A cooperative matrix counts
// as one scalar, because the shader cannot know which elements an invocation holds.
class Values {
 public:
  // The count of a type whose length cannot be evaluated. Counts saturate here.
  static constexpr uint32_t kTooMany = 1U << 24;

  Values(const Analysis& given, Instrumenter& instrumenter);

  // Whether the instruction has a result with a type. This also knows opcodes that are newer than
  // the SPIR-V headers.
  bool has_result(const spirv::Instruction& instruction) const;
  uint32_t type_of(uint32_t id) const;
  spirv::Instruction type_definition(uint32_t id) const { return define(type_of(id)); }
  spirv::Instruction define(uint32_t id) const { return analysis.module.definition(id); }
  bool is_cooperative(uint32_t type) const;
  uint32_t scalars_in(uint32_t type) const;
  // The type of a composite's part, and the number of scalars before that part.
  std::pair<uint32_t, uint32_t> part_of(uint32_t type, uint32_t index) const;

  // The functions below take the id of a scalar or a vector.
  uint32_t component_type(uint32_t id) const;
  uint32_t width_bits(uint32_t id) const { return define(component_type(id))[2]; }
  // Returns nothing unless the component is a constant.
  std::optional<uint64_t> constant(uint32_t id, uint32_t component) const;
  uint32_t emit_component(uint32_t id, uint32_t component) const;
  // Emits a comparison of an integer component with a number, which is sign-extended to 64 bits.
  uint32_t emit_comparison(spv::Op op, uint32_t id, uint32_t component, uint64_t number) const;

  const Analysis& analysis;
  Instrumenter& code;

 private:
  std::unordered_map<uint32_t, uint32_t> scalar_counts_;
  std::unordered_map<uint32_t, uint32_t> newer_types_;  // By the id of a newer opcode's result.
};

}  // namespace vkr::undefined
