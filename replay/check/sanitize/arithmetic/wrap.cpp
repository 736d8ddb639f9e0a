// `wrap`: a 32-bit sum, product or shift loses its upper bits, and then becomes an index.
#include <bit>

#include "common/spirv/addresses.h"
#include "replay/check/sanitize/arithmetic/check.h"
#include "replay/instrument/access_path.h"
#include "replay/instrument/texel_bounds.h"
#include "replay/spirv/analysis/integer_ranges.h"

namespace vkr {
namespace {

// An unsigned value this close below 2^32 is taken for a negative offset.
constexpr uint32_t kMaxNegativeOffset = 1U << 28;
constexpr uint32_t kWordSignBit = 1U << 31;
// A longer shift to the right takes the upper bits of a hash. A shorter one scales an offset. The
// same goes for a division by a constant.
constexpr uint32_t kMaxScalingShift = 16;

class WrapRules : public OriginRules {
 public:
  using OriginRules::OriginRules;

  // A subtraction is no origin. Its negative result is either guarded, or found as a bad index.
  bool is_origin(const Operation& operation) const override {
    if (!operation.is({spv::OpIAdd, spv::OpIMul, spv::OpShiftLeftLogical}) ||
        !is_word(operation.result))
      return false;
    for (const uint32_t operand : operation.operands)
      if (const auto known = analysis_.types.value(operand)) {
        const uint32_t size = std::min<uint32_t>(*known, 0 - *known);
        if (operation.op == spv::OpIAdd && size <= kMaxNegativeOffset) return false;
        if (operation.op == spv::OpIMul && size <= 1) return false;
      }
    return true;
  }

  // A shift, and a product with a large odd constant of many bits, are the usual ways to discard
  // bits on purpose.
  bool is_severe(const Operation& origin) const override {
    return origin.op != spv::OpShiftLeftLogical &&
           std::ranges::none_of(origin.operands, [&](uint32_t operand) {
             const uint64_t factor = analysis_.types.value(operand).value_or(0);
             return factor % 2 == 1 && factor >= 1 << 20 && std::popcount(factor) >= 6;
           });
  }

  // A mask, a remainder and an exclusive or are not listed, because they follow a hash.
  bool passes_marks(const Operation& operation) const override {
    if (operation.operands.empty()) return false;
    const uint32_t from = operation.operands[0];
    if (operation.is({spv::OpUConvert, spv::OpSConvert}))
      return scalar_bytes(tests.layout.scalar_of(operation.result)) == 8;
    // The lower half of an address that is kept in two words wraps on purpose.
    if (operation.op == spv::OpBitcast)
      return !is_float(tests.layout.scalar_of(operation.result)) &&
             tests.layout.count_of_value(from) == tests.layout.count_of_value(operation.result);
    return (operation.op >= spv::OpVectorExtractDynamic && operation.op <= spv::OpCopyObject) ||
           operation.picks_an_operand() || operation.is_subgroup_exchange() ||
           operation.function == GLSLstd450SAbs ||
           operation.is({spv::OpPhi, spv::OpSelect, spv::OpCopyLogical,
                         spirv::kCompositeConstructReplicate, spv::OpIAdd, spv::OpISub, spv::OpIMul,
                         spv::OpUDiv, spv::OpSDiv, spv::OpSNegate, spv::OpBitwiseOr,
                         spv::OpShiftLeftLogical, spv::OpShiftRightLogical,
                         spv::OpShiftRightArithmetic});
  }

  std::vector<HarmfulUse> harmful_uses() const override {
    std::vector<HarmfulUse> uses;
    for (const AccessPath& path : find_accesses(analysis_)) {
      HarmfulUse use{path.place, {}, "an index into " + path.name, memory_text(analysis_, path)};
      for (const AccessPath::Step& step : path.steps) use.values.push_back(step.index);
      if (path.matrix) use.values.push_back(path.matrix->stride);
      if (const spirv::Instruction root = analysis_.module.definition(path.root);
          root.op() == spv::OpPtrAccessChain)
        use.values.insert(use.values.end(), root.from(4).begin(), root.from(4).end());
      if (!use.values.empty()) uses.push_back(std::move(use));
    }
    for (const TexelAccess& access : find_texel_accesses(analysis_))
      uses.push_back(
          {access.place, {access.coordinate}, "a coordinate in " + access.name, access.memory});
    for (const size_t place : analysis_.places())
      if (const spirv::Instruction& cast = analysis_.at(place);
          (cast.op() == spv::OpConvertUToPtr || cast.op() == spv::OpBitcast) &&
          spirv::is_address(analysis_.module, cast[2]) && tests.layout.count_of_value(cast[3]) == 1)
        uses.push_back({place, {cast[3]}, "a device address", "memory at a device address"});
    return uses;
  }

  Finding describe(const Operation& origin, const HarmfulUse& use) const override {
    Finding finding{FindingKind::kWrap, strf("{} wraps in 32 bits, and {} is computed from it",
                                             origin.text(), use.text)};
    finding.subject = use.subject;
    return finding;
  }

  uint32_t emit_starts(const Operation& origin, uint32_t position) override {
    const bool is_signed = tests.layout.scalar_of(origin.result) == Scalar::kI32;
    const uint32_t a = tests.bits(origin.operands[0], position);
    const uint32_t result = tests.bits(origin.result, position);
    if (origin.op == spv::OpShiftLeftLogical) {
      const uint32_t count = tests.scalar(origin.operands[1], position);
      const auto loses_bits = [&](spv::Op back) {
        return code_.bool_op(spv::OpINotEqual, {code_.uint_op(back, {result, count}), a});
      };
      return tests.both(loses_bits(spv::OpShiftRightLogical),
                        loses_bits(spv::OpShiftRightArithmetic));
    }
    const uint32_t b = tests.bits(origin.operands[1], position);
    const uint32_t first_negative = code_.constant(is_signed ? kWordSignBit : -kMaxNegativeOffset);
    const auto is_positive = [&](uint32_t word) {
      return code_.bool_op(spv::OpULessThan, {word, first_negative});
    };
    if (origin.op == spv::OpIAdd && is_signed)
      return tests.both(
          code_.bool_op(spv::OpLogicalEqual, {is_positive(a), is_positive(b)}),
          code_.bool_op(spv::OpLogicalNotEqual, {is_positive(a), is_positive(result)}));
    if (origin.op == spv::OpIAdd)
      return tests.both(code_.bool_op(spv::OpULessThan, {result, a}),
                        tests.both(is_positive(a), is_positive(b)));
    const auto size_of = [&](uint32_t word) {
      return code_.select(is_positive(word), word, code_.uint_op(spv::OpSNegate, {word}));
    };
    const uint32_t product =
        code_.value(spv::OpUMulExtended, code_.type(spv::OpTypeStruct, Words(2, code_.uint_type())),
                    {size_of(a), size_of(b)});
    const auto half_exceeds = [&](uint32_t half, uint32_t limit) {
      return code_.bool_op(
          spv::OpUGreaterThan,
          {code_.uint_op(spv::OpCompositeExtract, {product, half}), code_.constant(limit)});
    };
    return tests.either(half_exceeds(1, 0), is_signed ? half_exceeds(0, kWordSignBit) : 0);
  }

  uint32_t emit_inherited(const Operation& operation, uint32_t position, Words marks) override {
    const Words& operands = operation.operands;
    if (operation.picks_an_operand()) {
      if (is_float(tests.layout.scalar_of(operation.result))) return 0;
      keep_picked(operation, position, spv::OpIEqual, marks);
    }
    if (operation.is({spv::OpShiftRightLogical, spv::OpShiftRightArithmetic})) {
      if (marks[0] == 0) return 0;
      const uint32_t scales =
          is_word(operands[1])
              ? code_.bool_op(spv::OpULessThanEqual,
                              {tests.bits(operands[1], position), code_.constant(kMaxScalingShift)})
              : 0;
      return keep_if(tests.both(scales, is_severe_mark(marks[0])), marks[0]);
    }
    if (operation.is({spv::OpUDiv, spv::OpSDiv}) && marks[0] != 0) {
      const uint64_t divisor = constant_component(analysis_, operands[1], position).value_or(1);
      marks[0] = divisor > 1U << kMaxScalingShift ? 0 : keep_if(is_severe_mark(marks[0]), marks[0]);
    }
    // A difference is right again if both operands have wrapped, or if it wraps back.
    if (operation.op == spv::OpISub && is_word(operation.result)) {
      if (marks[0] == 0) return 0;
      uint32_t stays_wrong = code_.bool_op(
          tests.layout.scalar_of(operation.result) == Scalar::kI32 ? spv::OpSGreaterThanEqual
                                                                   : spv::OpUGreaterThanEqual,
          {tests.bits(operands[0], position), tests.bits(operands[1], position)});
      if (marks[1] != 0)
        stays_wrong =
            tests.both(stays_wrong, code_.bool_op(spv::OpIEqual, {marks[1], code_.constant(0)}));
      return keep_if(stays_wrong, marks[0]);
    }
    return largest_mark(marks);
  }

  uint32_t emit_looks_faulty(uint32_t, uint32_t) override { return 0; }

 private:
  bool is_word(uint32_t id) const {
    const Scalar type = tests.layout.scalar_of(id);
    return (type == Scalar::kU32 || type == Scalar::kI32) &&
           !tests.layout.is_cooperative_value(id) && tests.layout.count_of_value(id) > 0;
  }
};

}  // namespace

std::unique_ptr<OriginRules> wrap_rules(Instrumenter& instrumenter, const Analysis& analysis) {
  return std::make_unique<WrapRules>(instrumenter, analysis);
}

}  // namespace vkr
