#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "common/base/text.h"
#include "replay/sanitize/undefined/arithmetic.h"

namespace vkr::undefined {
namespace {

// Bounds of this size or more stand for "unknown". It is low enough that no integer type wraps.
constexpr uint64_t kUnbounded = 128;

// Returns a number that the component cannot exceed, read as unsigned.
uint64_t upper_bound(const Values& values, uint32_t id, uint32_t component, int depth = 6) {
  if (const auto known = values.constant(id, component)) return std::min(*known, kUnbounded);
  if (depth == 0) return kUnbounded;
  const spirv::Instruction value = values.define(id);
  const auto of = [&](size_t word) {
    return upper_bound(values, value[word], component, depth - 1);
  };
  switch (value.op()) {
    case spv::OpBitwiseAnd:
      return std::min(of(3), of(4));
    case spv::OpUMod: {
      const uint64_t divisor = values.constant(value[4], component).value_or(0);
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
      return values.width_bits(id) == values.width_bits(value[3]) ? of(3) : kUnbounded;
    case spv::OpSelect:
      return std::max(of(4), of(5));
    case spv::OpExtInst:
      return value[4] == GLSLstd450UMin && values.define(value[3]).string(2) == "GLSL.std.450"
                 ? std::min(of(5), of(6))
                 : kUnbounded;
    default:
      return kUnbounded;
  }
}

Node bit_field_origin(Graph& graph, const Values& values, const spirv::Instruction& field) {
  const uint32_t width = values.width_bits(field[2]);
  const uint32_t offset = field[field.size() - 2];
  const uint32_t count = field[field.size() - 1];
  if (upper_bound(values, offset, 0) + upper_bound(values, count, 0) <= width) return kDefined;
  const Origin origin{FindingKind::kShift,
                      strf("a bit field reaches past the {} bits of its integer", width),
                      strf("bit field in {} bits", width)};
  return graph.undefined_if(origin, [&values, width, offset, count] {
    Instrumenter& code = values.code;
    uint32_t end = code.constant(0);
    for (const uint32_t id : {offset, count}) {
      const uint32_t number =
          code.uint_op(values.width_bits(id) == 32 ? spv::OpBitcast : spv::OpUConvert, {id});
      end = code.uint_op(spv::OpIAdd, {end, code.minimum(number, code.constant(width + 1))});
    }
    return code.bool_op(spv::OpUGreaterThan, {end, code.constant(width)});
  });
}

}  // namespace

Node shift_origin(Graph& graph, const Values& values, const spirv::Instruction& instruction,
                  uint32_t component) {
  const uint32_t op = instruction.op();
  if (op >= spv::OpBitFieldInsert && op <= spv::OpBitFieldUExtract)
    return bit_field_origin(graph, values, instruction);
  if (op < spv::OpShiftRightLogical || op > spv::OpShiftLeftLogical) return kDefined;
  const uint32_t width = values.width_bits(instruction[2]);
  const uint32_t count = instruction[4];
  if (upper_bound(values, count, component) < width) return kDefined;
  const char* direction = op == spv::OpShiftLeftLogical ? "left" : "right";
  const Origin origin{
      FindingKind::kShift,
      strf("an integer of {} bits is shifted {} by {} or more, or by a negative count", width,
           direction, width),
      strf("{} shift of {} bits", direction, width)};
  return graph.undefined_if(origin, [&values, count, component, width] {
    return values.emit_comparison(spv::OpUGreaterThanEqual, count, component, width);
  });
}

}  // namespace vkr::undefined
