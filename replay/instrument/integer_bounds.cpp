#include "replay/instrument/integer_bounds.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

namespace vkr {

std::optional<uint64_t> constant_component(const Analysis& analysis, uint32_t id,
                                           uint32_t component) {
  const spirv::Instruction value = analysis.module.definition(id);
  const spirv::Instruction type = analysis.module.definition(value[1]);
  const bool is_composite = value.op() == spv::OpConstantComposite ||
                            value.op() == spv::OpSpecConstantComposite ||
                            (value.op() == spv::OpCompositeConstruct &&
                             value.size() == 3 + (type.op() == spv::OpTypeVector ? type[3] : 1));
  return analysis.types.value(is_composite ? value[size_t{3} + component] : id);
}

uint64_t integer_bound(const Analysis& analysis, uint32_t id, uint32_t component, int depth) {
  if (const auto known = constant_component(analysis, id, component))
    return std::min(*known, kUnbounded);
  if (depth == 0) return kUnbounded;
  const spirv::Instruction value = analysis.module.definition(id);
  const auto of = [&](size_t word) {
    return integer_bound(analysis, value[word], component, depth - 1);
  };
  const auto width_bytes = [&](uint32_t of_id) {
    return scalar_bytes(analysis.types.scalar(analysis.type_of(of_id)));
  };
  switch (value.op()) {
    case spv::OpBitwiseAnd:
      return std::min(of(3), of(4));
    case spv::OpUMod: {
      const uint64_t divisor = constant_component(analysis, value[4], component).value_or(0);
      return divisor != 0 ? std::min(divisor - 1, kUnbounded) : kUnbounded;
    }
    case spv::OpIAdd:
      return std::min(of(3) + of(4), kUnbounded);
    case spv::OpIMul:
      return std::min(of(3) * of(4), kUnbounded);
    case spv::OpShiftLeftLogical:
      return std::min(of(3) << std::min<uint64_t>(of(4), 8), kUnbounded);
    case spv::OpShiftRightLogical:
    case spv::OpUConvert:
    case spv::OpSConvert:
      return of(3);
    case spv::OpBitcast:
      return width_bytes(id) == width_bytes(value[3]) ? of(3) : kUnbounded;
    case spv::OpSelect:
      return std::max(of(4), of(5));
    case spv::OpExtInst:
      return analysis.module.glsl_function(value) == GLSLstd450UMin ? std::min(of(5), of(6))
                                                                    : kUnbounded;
    default:
      return kUnbounded;
  }
}

}  // namespace vkr
