#include "common/spirv/offsets.h"

#include <algorithm>
#include <numeric>

namespace vkr::spirv {
namespace {

uint64_t magnitude(uint64_t value) { return std::min(value, 0 - value); }

// Any two of the offsets differ by a multiple of this.
uint64_t common_step(const Offsets& offsets) {
  uint64_t step = offsets.period;
  for (const auto& dimension : offsets.dimensions) step = std::gcd(step, dimension.stride);
  return step;
}

bool ends_before(const Offsets& a, const Offsets& b) {
  if (a.period != 0 || b.period != 0) return false;
  uint64_t last = a.first;
  for (const auto& [count, stride] : a.dimensions) {
    if (count == 0) return false;
    last += (count - 1) * stride;
  }
  return static_cast<int64_t>(last) < static_cast<int64_t>(b.first);
}

// Keeps the remainder of `first`, which may be negative.
uint64_t remainder_of(uint64_t first, uint64_t step) {
  const uint64_t rest = magnitude(first) % step;
  return first == magnitude(first) || rest == 0 ? rest : step - rest;
}

}  // namespace

Offsets Offsets::operator+(const Offsets& other) const {
  Offsets sum{first + other.first, dimensions, std::gcd(period, other.period)};
  sum.dimensions.insert(sum.dimensions.end(), other.dimensions.begin(), other.dimensions.end());
  // for_each() needs each dimension to fit in one step of the one before it.
  uint64_t room = sum.period;
  for (const auto& [count, stride] : sum.dimensions) {
    if (room != 0 && (count == 0 || count - 1 > (room - 1) / stride))
      return {sum.first, {}, common_step(sum)};
    room = stride;
  }
  return sum;
}

bool Offsets::include(const Offsets& other) {
  if (first == other.first && period == other.period &&
      std::ranges::equal(dimensions, other.dimensions, [](const auto& a, const auto& b) {
        return a.count == b.count && a.stride == b.stride;
      }))
    return false;
  const uint64_t step =
      std::gcd(std::gcd(common_step(*this), common_step(other)), magnitude(first - other.first));
  const bool changes = step != period || !dimensions.empty();
  *this = {first, {}, step};
  return changes;
}

bool Offsets::may_overlap(const Offsets& other) const {
  const uint64_t step = std::gcd(common_step(*this), common_step(other));
  const uint64_t distance = magnitude(first - other.first);
  return (step == 0 ? distance : distance % step) == 0 && !ends_before(*this, other) &&
         !ends_before(other, *this);
}

bool Offsets::for_each(uint64_t base, Range bytes,
                       const std::function<bool(uint64_t)>& visit) const {
  const uint64_t start = base + first;
  if (period == 0 && start >= bytes.end) return true;
  if (is_exact()) return start < bytes.begin || visit(start);
  BlockField field{"", Scalar::kU8, period == 0 ? start : remainder_of(start, period), dimensions};
  if (period != 0) field.dimensions.insert(field.dimensions.begin(), {0, period});
  return field.for_each(bytes, visit);
}

Offsets Progression::as_index(uint64_t stride, uint64_t length) const {
  if (step == 0 || stride == 0) return {first * stride};
  const uint64_t least = remainder_of(first, step);
  const uint64_t end = length == 0 || (limit != 0 && limit < length) ? limit : length;
  if ((end != 0 && least + step >= end) || step * stride == 0) return {least * stride};
  return {least * stride, {{end == 0 ? 0 : (end - least + step - 1) / step, step * stride}}};
}

Progressions::Progressions(const Module& module, const Types& types)
    : module_(module), types_(types), stored_(find_single_stores(module)) {}

Progression Progressions::of(uint32_t id, size_t component, int depth) const {
  constexpr int kMaxDepth = 10;
  const Instruction value = module_.definition(id);
  const uint32_t size_bytes = scalar_bytes(types_.scalar(value.result_type()));
  if (const auto constant = types_.value(id))
    return {static_cast<uint64_t>(sign_extended(*constant, size_bytes)), 0};
  if (depth > kMaxDepth) return {};
  const auto operand = [&](size_t word) { return of(value[word], component, depth + 1); };
  // A step that no buffer is large enough for counts as none.
  const auto scaled = [](const Progression& a, uint64_t factor) {
    const uint64_t step = a.step * magnitude(factor);
    return Progression{a.first * factor, step % (1ULL << 32) == 0 ? 0 : step,
                       factor == magnitude(factor) ? a.limit * factor : 0};
  };
  switch (value.op()) {
    case spv::OpLoad: {
      const auto found = stored_.find(value[3]);
      return found != stored_.end() ? of(found->second, component, depth + 1) : Progression();
    }
    case spv::OpConstantComposite:
    case spv::OpCompositeConstruct:
      return value.size() - 3 == module_.definition(value[1])[3]
                 ? of(value[3 + component], 0, depth + 1)
                 : Progression();
    case spv::OpBitcast:
      return size_bytes == scalar_bytes(types_.scalar(module_.definition(value[3]).result_type()))
                 ? operand(3)
                 : Progression();
    case spv::OpUConvert:
    case spv::OpSConvert:
    case spv::OpCopyObject:
      return operand(3);
    case spv::OpIAdd:
    case spv::OpISub: {
      const Progression a = operand(3);
      const Progression b = operand(4);
      return {value.op() == spv::OpIAdd ? a.first + b.first : a.first - b.first,
              std::gcd(a.step, b.step)};
    }
    case spv::OpIMul: {
      const Progression a = operand(3);
      const Progression b = operand(4);
      if (a.step == 0) return scaled(b, a.first);
      return b.step == 0 ? scaled(a, b.first) : Progression();
    }
    case spv::OpShiftLeftLogical: {
      const Progression count = operand(4);
      return count.step == 0 && count.first < 64 ? scaled(operand(3), 1ULL << count.first)
                                                 : Progression();
    }
    case spv::OpUMod:
    case spv::OpBitwiseAnd: {
      const Progression b = operand(4);
      if (b.step != 0 || b.first > INT32_MAX) return {};
      return {0, 1, value.op() == spv::OpUMod ? b.first : b.first + 1};
    }
    default:
      return {};
  }
}

}  // namespace vkr::spirv
