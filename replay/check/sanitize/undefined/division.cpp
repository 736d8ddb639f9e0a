#include "common/base/text.h"
#include "replay/check/sanitize/undefined/arithmetic.h"

namespace vkr::undefined {

Node division_origin(Graph& graph, const Values& values, const spirv::Instruction& instruction,
                     uint32_t component) {
  const uint32_t op = instruction.op();
  if (op < spv::OpUDiv || op > spv::OpSMod || op == spv::OpFDiv) return kDefined;
  const uint32_t width = values.width_bits(instruction[2]);
  if (width == 0 || width > 64) return kDefined;
  const bool is_signed = op != spv::OpUDiv && op != spv::OpUMod;
  const char* name = op == spv::OpUDiv || op == spv::OpSDiv ? "division" : "remainder";
  const std::string subject =
      strf("{} {} of {} bits", is_signed ? "signed" : "unsigned", name, width);
  const uint32_t dividend = instruction[3];
  const uint32_t divisor = instruction[4];
  const std::optional<uint64_t> known = values.constant(divisor, component);

  Shadow origins;
  if (known.value_or(0) == 0)
    origins.push_back(graph.undefined_if(
        {FindingKind::kDivision, strf("an integer {} has the divisor 0", name), subject},
        [&values, divisor, component] {
          return values.emit_comparison(spv::OpIEqual, divisor, component, 0);
        }));
  if (is_signed && (!known || *known == UINT64_MAX >> (64 - width)))
    origins.push_back(graph.undefined_if(
        {FindingKind::kDivision,
         strf("an integer {} overflows, because it divides the most negative number by -1", name),
         "overflow in a " + subject},
        [&values, dividend, divisor, component, width] {
          return values.code.bool_op(
              spv::OpLogicalAnd,
              {values.emit_comparison(spv::OpIEqual, dividend, component,
                                      UINT64_MAX << (width - 1)),
               values.emit_comparison(spv::OpIEqual, divisor, component, UINT64_MAX)});
        }));
  return graph.combine(origins);
}

}  // namespace vkr::undefined
