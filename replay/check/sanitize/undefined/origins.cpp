#include "replay/check/sanitize/undefined/origins.h"

#include "common/base/text.h"
#include "replay/spirv/analysis/integer_ranges.h"

namespace vkr::undefined {
namespace {

Node bit_field_origin(Graph& graph, ScalarTests& tests, const spirv::Instruction& field) {
  const uint32_t width = tests.width_bits(field[2]);
  const uint32_t offset = field[field.size() - 2];
  const uint32_t count = field[field.size() - 1];
  if (integer_bound(tests.analysis, offset, 0) + integer_bound(tests.analysis, count, 0) <= width)
    return kDefined;
  const Origin origin{FindingKind::kShift,
                      strf("a bit field reaches past the {} bits of its integer", width),
                      strf("bit field in {} bits", width)};
  return graph.undefined_if(origin, [&tests, width, offset, count] {
    Instrumenter& code = tests.code;
    uint32_t end = code.constant(0);
    for (const uint32_t id : {offset, count}) {
      const uint32_t number =
          code.uint_op(tests.width_bits(id) == 32 ? spv::OpBitcast : spv::OpUConvert, {id});
      end = code.uint_op(spv::OpIAdd, {end, code.minimum(number, code.constant(width + 1))});
    }
    return code.bool_op(spv::OpUGreaterThan, {end, code.constant(width)});
  });
}

Node shift_origin(Graph& graph, ScalarTests& tests, const spirv::Instruction& instruction,
                  uint32_t component) {
  const uint32_t op = instruction.op();
  const uint32_t width = tests.width_bits(instruction[2]);
  const uint32_t count = instruction[4];
  if (integer_bound(tests.analysis, count, component) < width) return kDefined;
  const char* direction = op == spv::OpShiftLeftLogical ? "left" : "right";
  const Origin origin{
      FindingKind::kShift,
      strf("an integer of {} bits is shifted {} by {} or more, or by a negative count", width,
           direction, width),
      strf("{} shift of {} bits", direction, width)};
  return graph.undefined_if(origin, [&tests, count, component, width] {
    return tests.compare_integer(spv::OpUGreaterThanEqual, count, component, width);
  });
}

Node division_origin(Graph& graph, ScalarTests& tests, const spirv::Instruction& instruction,
                     uint32_t component) {
  const uint32_t op = instruction.op();
  const uint32_t width = tests.width_bits(instruction[2]);
  if (width == 0 || width > 64) return kDefined;
  const bool is_signed = op != spv::OpUDiv && op != spv::OpUMod;
  const char* name = op == spv::OpUDiv || op == spv::OpSDiv ? "division" : "remainder";
  const std::string subject =
      strf("{} {} of {} bits", is_signed ? "signed" : "unsigned", name, width);
  const uint32_t dividend = instruction[3];
  const uint32_t divisor = instruction[4];
  const std::optional<uint64_t> known = constant_component(tests.analysis, divisor, component);

  Shadow origins;
  if (known.value_or(0) == 0)
    origins.push_back(graph.undefined_if(
        {FindingKind::kDivision, strf("an integer {} has the divisor 0", name), subject},
        [&tests, divisor, component] {
          return tests.compare_integer(spv::OpIEqual, divisor, component, 0);
        }));
  if (is_signed && (!known || *known == UINT64_MAX >> (64 - width)))
    origins.push_back(graph.undefined_if(
        {FindingKind::kDivision,
         strf("an integer {} overflows, because it divides the most negative number by -1", name),
         "overflow in a " + subject},
        [&tests, dividend, divisor, component, width] {
          return tests.code.bool_op(
              spv::OpLogicalAnd,
              {tests.compare_integer(spv::OpIEqual, dividend, component, UINT64_MAX << (width - 1)),
               tests.compare_integer(spv::OpIEqual, divisor, component, UINT64_MAX)});
        }));
  return graph.combine(origins);
}

// The test works on the word that holds the sign and the exponent, because a driver may assume in
// a float comparison that there is no NaN.
uint32_t emit_does_not_fit(ScalarTests& tests, uint32_t id, uint32_t component, uint32_t width,
                           bool is_signed) {
  Instrumenter& code = tests.code;
  const bool is_double = tests.layout.scalar_of(id) == Scalar::kF64;
  const uint32_t bits = tests.signed_word(id, component);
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
  const uint32_t limit =
      code.select(is_negative, code.constant(kSignBit | negative), code.constant(positive));
  return code.bool_op(spv::OpUGreaterThanEqual, {bits, limit});
}

Node conversion_origin(Graph& graph, ScalarTests& tests, const spirv::Instruction& instruction,
                       uint32_t component) {
  const bool is_signed = instruction.op() == spv::OpConvertFToS;
  const uint32_t width = tests.width_bits(instruction[2]);
  const std::string target =
      strf("{} integer of {} bits", is_signed ? "a signed" : "an unsigned", width);
  const Origin origin{FindingKind::kDivision,
                      strf("a float is converted to {} that cannot hold it", target),
                      "conversion to " + target};
  return graph.undefined_if(origin, [&tests, id = instruction[3], component, width, is_signed] {
    return emit_does_not_fit(tests, id, component, width, is_signed);
  });
}

}  // namespace

Node arithmetic_origin(Graph& graph, ScalarTests& tests, const spirv::Instruction& instruction,
                       uint32_t component) {
  const uint32_t op = instruction.op();
  if (op >= spv::OpBitFieldInsert && op <= spv::OpBitFieldUExtract)
    return bit_field_origin(graph, tests, instruction);
  if (op >= spv::OpShiftRightLogical && op <= spv::OpShiftLeftLogical)
    return shift_origin(graph, tests, instruction, component);
  if (op >= spv::OpUDiv && op <= spv::OpSMod && op != spv::OpFDiv)
    return division_origin(graph, tests, instruction, component);
  if (op == spv::OpConvertFToS || op == spv::OpConvertFToU)
    return conversion_origin(graph, tests, instruction, component);
  return kDefined;
}

}  // namespace vkr::undefined
