#include "replay/sanitize/undefined/values.h"

#include <algorithm>

#include "replay/instrument/integer_bounds.h"

namespace vkr::undefined {

Values::Values(const Analysis& given, Instrumenter& instrumenter)
    : analysis(given), code(instrumenter) {
  bool in_function = false;
  for (const spirv::Instruction& one : analysis.module.instructions()) {
    const uint32_t op = one.op();
    in_function = in_function || op == spv::OpFunction;
    if (in_function) {
      if (one.result_type() == 0 && has_result(one)) newer_types_[one[2]] = one[1];
      continue;
    }
    uint64_t count = 0;
    if (op == spv::OpTypeBool || op == spv::OpTypeInt || op == spv::OpTypeFloat ||
        op == spirv::kTypeCooperativeMatrix || op == spv::OpTypeCooperativeMatrixNV ||
        op == spv::OpTypeForwardPointer ||
        (op == spv::OpTypePointer && one[2] == spv::StorageClassPhysicalStorageBuffer))
      count = 1;
    if (op == spv::OpTypeVector || op == spv::OpTypeMatrix)
      count = uint64_t{scalars_in(one[2])} * one[3];
    if (op == spv::OpTypeArray)
      count = scalars_in(one[2]) *
              std::min<uint64_t>(analysis.types.value(one[3]).value_or(kTooMany), kTooMany);
    if (op == spv::OpTypeStruct)
      for (const uint32_t member : one.from(2)) count += scalars_in(member);
    if (count != 0) scalar_counts_[one[1]] = std::min<uint64_t>(count, kTooMany);
  }
}

bool Values::has_result(const spirv::Instruction& instruction) const {
  constexpr uint32_t kFirstExtensionOp = 4096;
  return instruction.result_type() != 0 ||
         (instruction.op() >= kFirstExtensionOp && scalars_in(instruction[1]) != 0);
}

uint32_t Values::type_of(uint32_t id) const {
  const auto found = newer_types_.find(id);
  return found != newer_types_.end() ? found->second : analysis.type_of(id);
}

bool Values::is_cooperative(uint32_t type) const {
  const uint32_t op = define(type).op();
  return op == spirv::kTypeCooperativeMatrix || op == spv::OpTypeCooperativeMatrixNV;
}

uint32_t Values::scalars_in(uint32_t type) const {
  const auto found = scalar_counts_.find(type);
  return found != scalar_counts_.end() ? found->second : 0;
}

std::pair<uint32_t, uint32_t> Values::part_of(uint32_t type, uint32_t index) const {
  const spirv::Instruction composite = define(type);
  if (is_cooperative(type)) return {composite[2], 0};
  uint64_t before = 0;
  if (composite.op() != spv::OpTypeStruct) {
    before = uint64_t{index} * scalars_in(composite[2]);
    return {composite[2], std::min<uint64_t>(before, kTooMany)};
  }
  for (size_t i = 0; i < index && 2 + i < composite.size(); ++i)
    before += scalars_in(composite[2 + i]);
  return {composite[size_t{2} + index], std::min<uint64_t>(before, kTooMany)};
}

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
