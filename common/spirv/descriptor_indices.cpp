#include "common/spirv/descriptor_indices.h"

#include <algorithm>
#include <numeric>

#include "common/spirv/users.h"

namespace vkr::spirv {
namespace {

constexpr uint64_t kIndexEnd = 1ULL << 32;
// These bound the work for one value, and for one module.
constexpr uint64_t kMaxIndexRanges = 1 << 16;
constexpr uint64_t kMaxIndexSteps = 1 << 22;
constexpr int kMaxIndexDepth = 64;

RangeSet any_index() { return RangeSet({0, kIndexEnd}); }
RangeSet only_index(uint64_t value) { return RangeSet({value % kIndexEnd, value % kIndexEnd + 1}); }

RangeSet union_of(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  RangeSet all;
  for (const Range& range : ranges) all.add(range);
  return all;
}

bool is_index_arithmetic(uint32_t op) {
  return op == spv::OpIAdd || op == spv::OpISub || op == spv::OpIMul || op == spv::OpUDiv ||
         op == spv::OpUMod || op == spv::OpBitwiseAnd || op == spv::OpBitwiseOr ||
         op == spv::OpShiftLeftLogical || op == spv::OpShiftRightLogical;
}

// Returns a range that holds the result of the operation for all values in `a` and `b`.
Range result_range(uint32_t op, Range a, Range b) {
  constexpr Range kAny{0, kIndexEnd};
  const bool exact = a.size() == 1 && b.size() == 1;
  const auto between = [&](uint64_t low, uint64_t high) {
    if (exact) return Range{low % kIndexEnd, low % kIndexEnd + 1};
    return low <= high && high < kIndexEnd ? Range{low, high + 1} : kAny;
  };
  const uint64_t a_last = a.end - 1;
  const uint64_t b_last = b.end - 1;
  switch (op) {
    case spv::OpIAdd:
      return between(a.begin + b.begin, a_last + b_last);
    case spv::OpISub:
      return between(a.begin - b_last, a_last - b.begin);
    case spv::OpIMul:
      return between(a.begin * b.begin, a_last * b_last);
    case spv::OpUDiv:
      return b.begin == 0 ? kAny : between(a.begin / b_last, a_last / b.begin);
    case spv::OpUMod:
      return b.begin == 0 ? kAny : between(exact ? a.begin % b.begin : 0, b_last - 1);
    case spv::OpBitwiseAnd:
      return between(exact ? a.begin & b.begin : 0, std::min(a_last, b_last));
    case spv::OpBitwiseOr:
      return between(exact ? a.begin | b.begin : std::max(a.begin, b.begin), a_last + b_last);
    case spv::OpShiftLeftLogical:
      return b_last > 31 ? kAny : between(a.begin << b.begin, a_last << b_last);
    default:
      return b_last > 31 ? kAny : between(a.begin >> b_last, a_last >> b.begin);
  }
}

// Evaluates a 32-bit value to the set of bit patterns that it can have.
class IndexEvaluator {
 public:
  IndexEvaluator(const Module& module, const Specialization& specialization,
                 const Interface& interface, const IndexInputs& inputs)
      : module_(module),
        types_(module, specialization),
        interface_(interface),
        inputs_(inputs),
        users_(module) {}

  Indices indices_of(uint32_t variable) {
    Indices all;
    for (const Instruction& use : users_.of(variable)) {
      const bool indexes = is_chain(use) && use[3] == variable && use.size() > 4;
      Indices one{indexes ? values(use[4], 0) : any_index()};
      if (one.possible.size_bytes() <= Indices::kFew)
        one.known = one.possible;
      else if (indexes)
        one.base = known_term(use[4], 0);
      all |= one;
    }
    return all;
  }

 private:
  static bool is_chain(const Instruction& instruction) {
    return instruction.op() == spv::OpAccessChain || instruction.op() == spv::OpInBoundsAccessChain;
  }

  uint32_t known_term(uint32_t id, int depth) {
    if (const RangeSet all = values(id, 0); all.size_bytes() == 1) return all.begin()->begin;
    const Instruction made = module_.definition(id);
    if (depth == 4) return 0;
    if (made.op() == spv::OpCopyObject || made.op() == spv::OpBitcast)
      return known_term(made[3], depth + 1);
    if (made.op() != spv::OpIAdd) return 0;
    return known_term(made[3], depth + 1) + known_term(made[4], depth + 1);
  }

  bool can_afford(uint64_t steps) {
    steps_ += std::min(steps, kMaxIndexRanges);
    return steps <= kMaxIndexRanges && steps_ <= kMaxIndexSteps;
  }

  RangeSet values(uint32_t id, uint32_t component) {
    // A value that depends on itself, as a loop counter does, finds this entry.
    const auto [known, added] = values_.try_emplace({id, component}, any_index());
    if (!added || depth_ == kMaxIndexDepth) return known->second;
    ++depth_;
    RangeSet found = evaluate(module_.definition(id), component);
    --depth_;
    if (!found.empty() && can_afford(found.ranges().size())) known->second = std::move(found);
    return known->second;
  }

  RangeSet evaluate(const Instruction& made, uint32_t component) {
    Instruction type = module_.definition(made.result_type());
    const uint32_t components = type.op() == spv::OpTypeVector ? type[3] : 1;
    if (components > 1) type = module_.definition(type[2]);
    if ((type.op() != spv::OpTypeInt && type.op() != spv::OpTypeFloat) || type[2] != 32)
      return any_index();
    if (const auto constant = components == 1 ? types_.value(made[2]) : std::nullopt)
      return only_index(*constant);
    switch (made.op()) {
      case spv::OpCopyObject:
      case spv::OpBitcast:
        return values(made[3], component);
      case spv::OpSelect:
        return values(made[4], component) | values(made[5], component);
      case spv::OpPhi: {
        RangeSet all;
        for (size_t i = 3; i < made.size(); i += 2) all = all | values(made[i], component);
        return all;
      }
      case spv::OpCompositeExtract:
        return module_.definition(module_.type_of(made[3])).op() == spv::OpTypeVector
                   ? values(made[3], made[4])
                   : any_index();
      case spv::OpCompositeConstruct:
      case spv::OpConstantComposite:
        return made.size() == 3 + components ? values(made[3 + component], 0) : any_index();
      case spv::OpLoad:
        return loaded(made[3], component);
      default:
        return is_index_arithmetic(made.op()) ? calculated(made, component) : any_index();
    }
  }

  RangeSet calculated(const Instruction& made, uint32_t component) {
    const RangeSet a = values(made[3], component);
    const RangeSet b = values(made[4], component);
    if (!can_afford(a.ranges().size() * b.ranges().size())) return any_index();
    std::vector<Range> results;
    for (const Range& left : a)
      for (const Range& right : b) results.push_back(result_range(made.op(), left, right));
    return union_of(std::move(results));
  }

  RangeSet loaded(uint32_t pointer, uint32_t component) {
    const auto [variable, path] = path_of(module_, pointer);
    const Instruction root = module_.definition(variable);
    if (root.op() != spv::OpVariable) return any_index();
    if (root[3] == spv::StorageClassFunction || root[3] == spv::StorageClassPrivate)
      return stored_in(root, component);
    if (root[3] == spv::StorageClassInput)
      return builtin(root[2], path.empty() ? component : types_.value(path[0]).value_or(3));
    const uint32_t type = module_.definition(root[1])[3];
    if (root[3] == spv::StorageClassPushConstant)
      return words_in(inputs_.push_constants, type, path, component);
    const auto binding = module_.decoration(root[2], spv::DecorationBinding);
    if (!binding || !inputs_.contents) return any_index();
    const uint32_t set = module_.decoration(root[2], spv::DecorationDescriptorSet).value_or(0);
    const Instruction outer = module_.definition(type);
    if (outer.op() == spv::OpTypeStruct)
      return words_in(inputs_.contents(set, *binding, 0), type, path, component);
    const RangeSet elements = path.empty() ? any_index() : values(path[0], 0);
    if (elements.size_bytes() > Indices::kFew) return any_index();
    RangeSet all;
    for (const Range& range : elements)
      for (uint64_t element = range.begin; element < range.end; ++element)
        all = all | words_in(inputs_.contents(set, *binding, element), outer[2],
                             std::span(path).subspan(1), component);
    return all;
  }

  // A local variable can hold any value that is stored to it.
  RangeSet stored_in(const Instruction& variable, uint32_t component) {
    RangeSet all = variable.size() > 4 ? values(variable[4], component) : RangeSet();
    for (const Instruction& use : users_.of(variable[2])) {
      if (use.op() == spv::OpLoad) continue;
      if (use.op() != spv::OpStore || use[1] != variable[2] || !can_afford(1)) return any_index();
      all = all | values(use[2], component);
    }
    return all;
  }

  RangeSet builtin(uint32_t variable, uint64_t axis) const {
    if (axis > 2 || !interface_.workgroup_size) return any_index();
    const auto& size = *interface_.workgroup_size;
    const uint32_t which = module_.decoration(variable, spv::DecorationBuiltIn).value_or(0);
    const uint64_t groups = inputs_.groups_end ? (*inputs_.groups_end)[axis] : kIndexEnd;
    uint64_t end = kIndexEnd;
    if (which == spv::BuiltInWorkgroupId) end = groups;
    if (which == spv::BuiltInLocalInvocationId) end = size[axis];
    if (which == spv::BuiltInGlobalInvocationId) end = groups * size[axis];
    if (which == spv::BuiltInLocalInvocationIndex) end = size[0] * size[1] * size[2];
    return RangeSet({0, std::clamp<uint64_t>(end, 1, kIndexEnd)});
  }

  // Returns the words that a load through the access chain `path` can find in a block's bytes.
  RangeSet words_in(ByteView bytes, uint32_t type, std::span<const uint32_t> path,
                    uint32_t component) {
    if (bytes.empty()) return any_index();
    uint64_t first = 4ULL * component;
    uint64_t last = first;
    uint64_t step = 0;
    for (const uint32_t index : path) {
      const Instruction composite = module_.definition(type);
      if (composite.op() == spv::OpTypeStruct) {
        const uint64_t member = types_.value(index).value_or(0);
        const uint64_t offset = module_.decoration(type, spv::DecorationOffset, member).value_or(0);
        first += offset;
        last += offset;
        type = composite[2 + member];
        continue;
      }
      const uint64_t stride =
          module_.decoration(type, spv::DecorationArrayStride)
              .value_or(composite.op() == spv::OpTypeVector ? sizeof(uint32_t) : 0);
      if (stride == 0 || stride > bytes.size() + 16) return any_index();
      const RangeSet indices = values(index, 0);
      first += std::min<uint64_t>(indices.begin()->begin, bytes.size()) * stride;
      last += std::min<uint64_t>(indices.ranges().back().end - 1, bytes.size()) * stride;
      if (indices.size_bytes() > 1) step = std::gcd(step, stride);
      type = composite[2];
    }
    if (first + 4 > bytes.size()) return any_index();
    std::vector<Range> words;
    // Under robust buffer access, a load past the end can give 0.
    if (last + 4 > bytes.size()) words.push_back({0, 1});
    last = std::min<uint64_t>(last, bytes.size() - 4);
    step = std::max<uint64_t>(step, 1);
    if (!can_afford((last - first) / step + 1)) return any_index();
    for (uint64_t at = first; at <= last; at += step) {
      const uint64_t word = bits_of(bytes.subspan(at, 4));
      words.push_back({word, word + 1});
    }
    return union_of(std::move(words));
  }

  const Module& module_;
  Types types_;
  const Interface& interface_;
  const IndexInputs& inputs_;
  const Users users_;
  // The key is an id and a component.
  std::map<std::pair<uint32_t, uint32_t>, RangeSet> values_;
  uint64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace

Indices& Indices::operator|=(const Indices& other) {
  possible = possible | other.possible;
  known = known | other.known;
  if (base == 0 || (other.base != 0 && other.base < base)) base = other.base;
  return *this;
}

std::map<uint32_t, Indices> find_descriptor_indices(const Module& module,
                                                    const Specialization& specialization,
                                                    const Interface& interface,
                                                    const IndexInputs& inputs) {
  IndexEvaluator evaluator(module, specialization, interface, inputs);
  std::map<uint32_t, Indices> all;
  for (const Resource& resource : interface.resources)
    for (const Declaration& declaration : resource.declarations)
      if (declaration.access.used)
        all[declaration.variable] = declaration.is_array
                                        ? evaluator.indices_of(declaration.variable)
                                        : Indices{only_index(0), only_index(0)};
  return all;
}

}  // namespace vkr::spirv
