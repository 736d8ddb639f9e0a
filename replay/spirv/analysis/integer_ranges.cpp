#include "replay/spirv/analysis/integer_ranges.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "common/spirv/pointers.h"

namespace vkr {
namespace {

constexpr int kMaxRangeDepth = 48;

// Both operands are at most UINT32_MAX, so nothing wraps here. The caller sees whether the result
// fits its type.
IntegerRange range_of_operation(uint32_t op, IntegerRange a, IntegerRange b) {
  switch (op) {
    case spv::OpIAdd:
      return {a.least + b.least, a.greatest + b.greatest};
    case spv::OpISub:
      if (a.least < b.greatest) return {};
      return {a.least - b.greatest, a.greatest - b.least};
    case spv::OpIMul:
      return {a.least * b.least, a.greatest * b.greatest};
    case spv::OpUDiv:
      if (b.least == 0) return {};
      return {a.least / b.greatest, a.greatest / b.least};
    case spv::OpShiftLeftLogical:
      if (b.greatest >= 32) return {};
      return {a.least << b.least, a.greatest << b.greatest};
    case spv::OpShiftRightLogical:
      if (b.greatest >= 32) return {};
      return {a.least >> b.greatest, a.greatest >> b.least};
    default:
      return {};
  }
}

std::optional<bool> is_less(IntegerRange a, IntegerRange b) {
  if (a.greatest < b.least) return true;
  if (a.least >= b.greatest) return false;
  return std::nullopt;
}

std::optional<bool> negated(std::optional<bool> truth) {
  return truth ? std::optional(!*truth) : std::nullopt;
}

}  // namespace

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

void IntegerRanges::follow_variables() { stored_ = spirv::find_single_stores(analysis_.module); }

uint64_t IntegerRanges::greatest_of_type(uint32_t id, uint32_t position) const {
  const Scalar type = analysis_.layout.scalar_of(id, position);
  return type == Scalar::kUnknown ? UINT64_MAX : UINT64_MAX >> (64 - 8 * scalar_bytes(type));
}

IntegerRange IntegerRanges::find(uint32_t id, uint32_t position, int depth) const {
  const ScalarId scalar{id, position};
  if (const auto found = assumed_.find(scalar); found != assumed_.end()) return found->second;
  const IntegerRange any{0, greatest_of_type(id, position)};
  // A value that depends on itself finds this entry.
  const auto [known, is_new] = known_.emplace(scalar, any);
  if (!is_new || depth > kMaxRangeDepth || analysis_.layout.is_cooperative_value(id))
    return known->second;
  const std::optional<uint64_t> constant = analysis_.types.value(id);
  const IntegerRange range = constant
                                 ? IntegerRange{*constant, *constant}
                                 : compute(analysis_.module.definition(id), position, depth + 1);
  return known->second = range.greatest <= any.greatest ? range : any;
}

IntegerRange IntegerRanges::of_load(const spirv::Instruction& load, uint32_t position,
                                    int depth) const {
  const spirv::PointerPath path = spirv::path_of(analysis_.module, load[3]);
  const auto stored = stored_.find(path.root);
  if (stored == stored_.end()) return {};
  for (uint32_t type = analysis_.type_of(stored->second); const uint32_t id : path.indices) {
    const std::optional<uint64_t> index = analysis_.types.value(id);
    if (!index) return {};
    const auto [part, before] = analysis_.layout.part(type, *index);
    type = part;
    position += before;
  }
  return find(stored->second, position, depth);
}

IntegerRange IntegerRanges::compute(const spirv::Instruction& value, uint32_t position,
                                    int depth) const {
  const uint32_t op = value.op();
  if (spirv::ScalarLayout::is_fixed_move(op) || op == spv::OpConstantComposite ||
      op == spv::OpSpecConstantComposite) {
    const spirv::ScalarLayout::Source source = analysis_.layout.source_of(value, position);
    return source.id != 0 ? find(source.id, source.position, depth) : IntegerRange();
  }
  const auto operand = [&](size_t word) { return find(value[word], position, depth); };
  switch (op) {
    case spv::OpLoad:
      return of_load(value, position, depth);
    case spv::OpUConvert:
      return operand(3);
    case spv::OpSConvert:
      return operand(3).greatest <= greatest_of_type(value[3], position) / 2 ? operand(3)
                                                                             : IntegerRange();
    case spv::OpBitcast:
      return analysis_.layout.count(value[1]) == analysis_.layout.count_of_value(value[3])
                 ? operand(3)
                 : IntegerRange();
    case spv::OpBitwiseAnd:
      return {0, std::min(operand(3).greatest, operand(4).greatest)};
    case spv::OpUMod:
      if (operand(4).least == 0) return {};
      return {0, std::min(operand(3).greatest, operand(4).greatest - 1)};
    case spv::OpSelect:
      return {std::min(operand(4).least, operand(5).least),
              std::max(operand(4).greatest, operand(5).greatest)};
    case spv::OpExtInst:
      if (analysis_.module.glsl_function(value) != GLSLstd450UMin) return {};
      return {std::min(operand(5).least, operand(6).least),
              std::min(operand(5).greatest, operand(6).greatest)};
    case spv::OpIAdd:
    case spv::OpISub:
    case spv::OpIMul:
    case spv::OpUDiv:
    case spv::OpShiftLeftLogical:
    case spv::OpShiftRightLogical:
      if (std::max(operand(3).greatest, operand(4).greatest) > UINT32_MAX) return {};
      return range_of_operation(op, operand(3), operand(4));
    default:
      return {};
  }
}

std::optional<bool> IntegerRanges::outcome(const spirv::Instruction& comparison,
                                           uint32_t position) const {
  const uint32_t op = comparison.op();
  if (op < spv::OpUGreaterThan || op > spv::OpSLessThanEqual) return std::nullopt;
  const IntegerRange a = of(comparison[3], position);
  const IntegerRange b = of(comparison[4], position);
  // Each signed comparison follows the unsigned one, and they agree if nothing is negative.
  const uint32_t is_signed = (op - spv::OpUGreaterThan) % 2;
  if (is_signed != 0 &&
      std::max(a.greatest, b.greatest) > greatest_of_type(comparison[3], position) / 2)
    return std::nullopt;
  switch (op - is_signed) {
    case spv::OpUGreaterThan:
      return is_less(b, a);
    case spv::OpUGreaterThanEqual:
      return negated(is_less(a, b));
    case spv::OpULessThan:
      return is_less(a, b);
    default:
      return negated(is_less(b, a));
  }
}

}  // namespace vkr
