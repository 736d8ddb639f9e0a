#include "common/base/text.h"
#include "replay/check/sanitize/undefined/arithmetic.h"

namespace vkr::undefined {
namespace {

// The test works on the word that holds the sign and the exponent, because a driver may assume in
// a float comparison that there is no NaN.
uint32_t emit_does_not_fit(const Values& values, uint32_t id, uint32_t component, uint32_t width,
                           bool is_signed) {
  Instrumenter& code = values.code;
  const bool is_double = values.width_bits(id) == 64;
  uint32_t number = values.emit_component(id, component);
  if (values.width_bits(id) < 32)
    number = code.value(spv::OpFConvert, code.type(spv::OpTypeFloat, {32}), {number});
  const uint32_t bits =
      is_double ? code.uint_op(spv::OpCompositeExtract,
                               {code.value(spv::OpBitcast, code.uvec_type(2), {number}), 1})
                : code.uint_op(spv::OpBitcast, {number});
  const uint32_t fraction_bits = is_double ? 20 : 23;
  const uint32_t bias = is_double ? 1023 : 127;
  const uint32_t exponent = is_signed ? width - 1 : width;
  // The conversion rounds toward zero. These are the least magnitudes that do not fit.
  const uint32_t positive = (bias + exponent) << fraction_bits;
  const uint32_t one_more = exponent < fraction_bits ? 1U << (fraction_bits - exponent) : 1;
  const uint32_t negative = is_signed ? positive + one_more : bias << fraction_bits;
  constexpr uint32_t kSignBit = 1U << 31;
  const uint32_t is_negative =
      code.bool_op(spv::OpUGreaterThanEqual, {bits, code.constant(kSignBit)});
  const uint32_t limit = code.uint_op(
      spv::OpSelect, {is_negative, code.constant(kSignBit | negative), code.constant(positive)});
  return code.bool_op(spv::OpUGreaterThanEqual, {bits, limit});
}

}  // namespace

Node conversion_origin(Graph& graph, const Values& values, const spirv::Instruction& instruction,
                       uint32_t component) {
  const bool is_signed = instruction.op() == spv::OpConvertFToS;
  if (!is_signed && instruction.op() != spv::OpConvertFToU) return kDefined;
  const uint32_t width = values.width_bits(instruction[2]);
  const std::string target =
      strf("{} integer of {} bits", is_signed ? "a signed" : "an unsigned", width);
  const Origin origin{FindingKind::kDivision,
                      strf("a float is converted to {} that cannot hold it", target),
                      "conversion to " + target};
  return graph.undefined_if(origin, [&values, id = instruction[3], component, width, is_signed] {
    return emit_does_not_fit(values, id, component, width, is_signed);
  });
}

}  // namespace vkr::undefined
