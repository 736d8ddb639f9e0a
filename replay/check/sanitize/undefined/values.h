// The types and components of a shader's values, as the check for undefined values needs them.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr::undefined {

class Values {
 public:
  Values(const Analysis& given, Instrumenter& instrumenter)
      : analysis(given), layout(given.layout), code(instrumenter) {}

  spirv::Instruction type_definition(uint32_t id) const { return define(analysis.type_of(id)); }
  spirv::Instruction define(uint32_t id) const { return analysis.module.definition(id); }

  // The functions below take the id of a scalar or a vector.
  uint32_t component_type(uint32_t id) const;
  uint32_t width_bits(uint32_t id) const { return define(component_type(id))[2]; }
  // Returns nothing unless the component is a constant.
  std::optional<uint64_t> constant(uint32_t id, uint32_t component) const;
  uint32_t emit_component(uint32_t id, uint32_t component) const;
  // Emits a comparison of an integer component with a number, which is sign-extended to 64 bits.
  uint32_t emit_comparison(spv::Op op, uint32_t id, uint32_t component, uint64_t number) const;

  const Analysis& analysis;
  const spirv::ScalarLayout& layout;
  Instrumenter& code;
};

}  // namespace vkr::undefined
