#include "replay/check/sanitize/undefined/values.h"

#include "replay/spirv/analysis/integer_ranges.h"

namespace vkr::undefined {

uint32_t Values::component_type(uint32_t id) const {
  const spirv::Instruction type = type_definition(id);
  return type.op() == spv::OpTypeVector ? type[2] : type[1];
}

std::optional<uint64_t> Values::constant(uint32_t id, uint32_t component) const {
  return constant_component(analysis, id, component);
}

uint32_t Values::emit_component(uint32_t id, uint32_t component) const {
  if (type_definition(id).op() != spv::OpTypeVector) return id;
  return code.value(spv::OpCompositeExtract, component_type(id), {id, component});
}

uint32_t Values::emit_comparison(spv::Op op, uint32_t id, uint32_t component,
                                 uint64_t number) const {
  const spirv::Instruction type = define(component_type(id));
  Words literal{static_cast<uint32_t>(number)};
  if (type[2] > 32) literal.push_back(number >> 32);
  if (type[2] < 32 && type[3] == 0) literal[0] &= (1U << type[2]) - 1;
  return code.bool_op(op, {emit_component(id, component), code.constant_of(type[1], literal)});
}

}  // namespace vkr::undefined
