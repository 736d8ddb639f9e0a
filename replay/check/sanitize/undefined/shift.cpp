#include "common/base/text.h"
#include "replay/check/sanitize/undefined/arithmetic.h"
#include "replay/spirv/analysis/integer_ranges.h"

namespace vkr::undefined {
namespace {

Node bit_field_origin(Graph& graph, const Values& values, const spirv::Instruction& field) {
  const uint32_t width = values.width_bits(field[2]);
  const uint32_t offset = field[field.size() - 2];
  const uint32_t count = field[field.size() - 1];
  if (integer_bound(values.analysis, offset, 0) + integer_bound(values.analysis, count, 0) <= width)
    return kDefined;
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
  if (integer_bound(values.analysis, count, component) < width) return kDefined;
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
