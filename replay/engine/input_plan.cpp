#include "replay/engine/input_plan.h"

#include <algorithm>
#include <numeric>

#include "replay/instrument/value_uses.h"

namespace vkr {
namespace {

constexpr size_t kMaxVariedViews = 1024;
constexpr uint64_t kMaxPeriodBytes = 1 << 16;
constexpr uint32_t kNotShuffled =
    ScalarUse::kCritical | ScalarUse::kLoopCondition | ScalarUse::kVariableBound;
constexpr uint32_t kNotVaried = kNotShuffled | ScalarUse::kTableIndex;

std::set<Scalar> float_types_of(const MemberUses& member) {
  std::set<Scalar> types;
  for (const ScalarUse& scalar : member.scalars)
    if (is_float(scalar.type)) types.insert(scalar.type);
  return types;
}

bool has_integers(const MemberUses& member) {
  return std::ranges::any_of(member.scalars,
                             [](const ScalarUse& scalar) { return !is_float(scalar.type); });
}

Range bytes_of_member(const MemberUses& member) {
  return {member.offset,
          member.count == 0 ? kMaxCaptureBytes : member.offset + member.count * member.stride};
}

// Adds what the shader does through another declaration of the same bytes. Returns false if the two
// disagree on where the floats are.
bool merge_alias(MemberUses& member, const MemberUses& alias) {
  const bool lines_up = alias.offset == member.offset && alias.stride == member.stride;
  member.uses |= alias.uses;
  for (ScalarUse& scalar : member.scalars) {
    if (!lines_up || alias.scalars.empty()) scalar.uses |= alias.uses;
    for (const ScalarUse& other : alias.scalars)
      if (lines_up && other.offset < scalar.offset + scalar_bytes(scalar.type) &&
          scalar.offset < other.offset + scalar_bytes(other.type))
        scalar.uses |= other.uses;
  }
  const std::set<Scalar> floats = float_types_of(alias);
  return floats.empty() || (floats == float_types_of(member) &&
                            (lines_up || !(has_integers(member) || has_integers(alias))));
}

WordKind kind_of_scalar(const ScalarUse& scalar, bool is_quantised) {
  if (scalar.has(kNotVaried)) return WordKind::kKept;
  if (scalar.type == Scalar::kF16) return WordKind::kF16;
  if (scalar.type == Scalar::kBF16) return WordKind::kBF16;
  if (scalar.type == Scalar::kF32) return WordKind::kF32;
  if (scalar.type == Scalar::kF64) return WordKind::kF64Low;
  if (is_quantised || scalar_bytes(scalar.type) != 4 || scalar.has(ScalarUse::kBecomesFloat))
    return WordKind::kBits;
  return is_signed_integer(scalar.type) ? WordKind::kI32 : WordKind::kU32;
}

void fill_kinds(VariedArray& array, const MemberUses& member, uint64_t period_bytes) {
  const bool is_quantised = has_integers(member) && float_types_of(member).contains(Scalar::kF16);
  array.quantised_block_bytes = is_quantised ? member.stride : 0;
  std::vector<WordKind> of_byte(period_bytes + 8, WordKind::kKept);
  for (uint64_t element = 0; element < period_bytes; element += member.stride)
    for (const ScalarUse& scalar : member.scalars) {
      const uint64_t at = element + scalar.offset;
      const WordKind kind = kind_of_scalar(scalar, is_quantised);
      if (at >= period_bytes) continue;
      std::fill_n(&of_byte[at], scalar_bytes(scalar.type), kind);
      if (kind == WordKind::kF64Low) std::fill_n(&of_byte[at + 4], 4, WordKind::kF64High);
      array.has_numbers = array.has_numbers || kind > WordKind::kBits;
    }
  const auto half = [&](uint64_t at) {
    return static_cast<uint32_t>(of_byte[at] == of_byte[at + 1] ? of_byte[at] : WordKind::kKept);
  };
  for (uint64_t at = 0; at < period_bytes; at += 4)
    array.kinds.push_back(of_byte[at] >= WordKind::kF32 ? half(at) : half(at) | half(at + 2) << 8);
}

class InputPlanner {
 public:
  InputPlanner(Replayer& replayer, const Shader& captured)
      : replayer_(replayer), captured_(captured) {
    if (!captured.passes.empty()) return;
    blocks_ = find_value_uses(captured);
    for (const View& view : replayer.capture().views)
      if (const spirv::Resource* resource = captured.interface.find(view.set, view.binding);
          view.region && resource != nullptr && resource->access.used)
        views_.push_back(&view);
  }

  void find_arrays_and_sizes() {
    if (views_.size() > kMaxVariedViews) {
      notes_.insert(strf("no buffer was varied, because the dispatch has more than {} descriptors",
                         kMaxVariedViews));
      views_.clear();
    }
    for (const View* view : views_) unsafe_.push_back(unsafe_bytes(*view));
    for (const BlockUses& block : blocks_)
      if (block.is_push_constants) add_sizes(block, nullptr);
    for (const View* view : views_) add_view(*view);
  }

  // The bytes whose values the shader may use as indices, addresses or bounds.
  Coverage unsafe() const {
    Coverage bytes(replayer_.regions().size());
    for (size_t i = 0; i < views_.size(); ++i)
      bytes[*views_[i]->region] = bytes[*views_[i]->region] | unsafe_[i];
    return bytes;
  }

  // For a shader with passes, takes what was found in one of them. Bytes that are in `taken` stay
  // as they are, and those of the pass's arrays are added to it.
  void add_pass(InputPlanner& pass, uint32_t step, bool varies_inputs, Coverage& taken) {
    for (const std::string& note : pass.notes_) notes_.insert(strf("in step {}, {}", step, note));
    if (!varies_inputs)
      notes_.insert(strf(
          "the inputs of step {} were not varied, because they may lead to indices of a later step",
          step));
    for (VariedArray& array : pass.plan_.arrays) {
      if (array.is_read && !varies_inputs) continue;
      const uint64_t period_bytes = array.kinds.size() * 4;
      for (const Range& whole : std::exchange(array.ranges, {}))
        for (const Range& range : RangeSet(whole) - taken[array.region]) {
          const uint64_t begin = whole.begin + (range.begin - whole.begin + period_bytes - 1) /
                                                   period_bytes * period_bytes;
          if (begin + 4 <= range.end)
            array.ranges.push_back({begin, begin + (range.end - begin) / 4 * 4});
        }
      for (const Range& range : array.ranges) taken[array.region].add(range);
      if (!array.ranges.empty()) plan_.arrays.push_back(std::move(array));
    }
    for (const auto sizes : {&InputPlanner::first_sizes_, &InputPlanner::later_sizes_})
      for (const DerivedInput& input : pass.*sizes)
        if (std::ranges::count(this->*sizes, input.id, &DerivedInput::id) == 0)
          (this->*sizes).push_back(input);
  }

  // A size is varied only if it is the same push constant in every pass that can read it.
  void keep_sizes_of(const InputPlanner& pass) {
    for (const auto sizes : {&InputPlanner::first_sizes_, &InputPlanner::later_sizes_})
      std::erase_if(this->*sizes, [&](const DerivedInput& input) {
        Bytes common = captured_.push_constants;
        const bool is_shared = !input.size->region && input.size->apply(common) &&
                               (input.size->offset >= pass.captured_.interface.push_bytes ||
                                std::ranges::count(pass.*sizes, input.id, &DerivedInput::id) > 0);
        if (!is_shared) notes_.insert("sizes that the steps do not share were not varied");
        return !is_shared;
      });
  }

  InputPlan finish() {
    list_inputs();
    plan_.notes.assign(notes_.begin(), notes_.end());
    return std::move(plan_);
  }

 private:
  std::vector<const BlockUses*> blocks_of(const View& view) const {
    std::vector<const BlockUses*> found;
    for (const BlockUses& block : blocks_)
      if (!block.is_push_constants && block.set == view.set && block.binding == view.binding)
        found.push_back(&block);
    return found;
  }

  static bool is_plain_buffer(const View& view) {
    return view.set != kAddressedSet && is_buffer_descriptor(view.type) && !view.holds_addresses;
  }

  // The bytes that must not be varied on behalf of another view that overlaps this one.
  RangeSet unsafe_bytes(const View& view) const {
    if (!is_plain_buffer(view)) return RangeSet(view.range);
    RangeSet bytes;
    for (const BlockUses* block : blocks_of(view))
      for (const MemberUses& member : block->members)
        if (const Range range = bytes_of_member(member); (member.uses & kNotVaried) != 0)
          bytes.add({view.range.begin + range.begin, view.range.begin + range.end});
    return bytes & RangeSet(view.range);
  }

  // Where views overlap, a byte belongs to the one that starts nearest before it.
  RangeSet own_bytes(const View& view) const {
    const Region& region = replayer_.capture().regions[*view.region];
    RangeSet bytes(view.range);
    if (replayer_.capture().trimmed)
      bytes = ((bytes_in(region.before) | bytes_in(region.after)) & bytes).coarsened(16);
    for (size_t i = 0; i < views_.size(); ++i)
      if (const View& other = *views_[i]; &other != &view && other.region == view.region)
        bytes = bytes - (other.range.begin > view.range.begin ? RangeSet(other.range) : unsafe_[i]);
    return bytes;
  }

  void note_unvaried(const View& view, const char* how_much, const char* why) {
    notes_.insert(strf("{}{} was not varied, because {}", how_much,
                       captured_.describe_binding(view.set, view.binding), why));
  }

  void add_view(const View& view) {
    if (!is_plain_buffer(view))
      return note_unvaried(view, "",
                           view.holds_addresses ? "it holds device addresses"
                                                : "it is not bound as a storage or uniform buffer");
    const std::vector<const BlockUses*> blocks = blocks_of(view);
    if (blocks.empty()) return;
    if (blocks.size() == 1 && !captured_.interface.find(view.set, view.binding)->access.written)
      add_sizes(*blocks[0], &view);
    if (!is_storage_descriptor(view.type)) return;
    // Of several declarations, the one that says most about the data is used.
    const BlockUses* main = std::ranges::max(blocks, {}, [](const BlockUses* block) {
      if (block->members.empty()) return std::pair(false, uint64_t{0});
      return std::pair(!float_types_of(block->members.back()).empty(),
                       block->members.back().stride);
    });
    for (const MemberUses& member : main->members) {
      std::vector<const MemberUses*> aliases;
      for (const BlockUses* block : blocks)
        for (const MemberUses& other : block->members)
          if (block != main &&
              !(RangeSet(bytes_of_member(member)) & RangeSet(bytes_of_member(other))).empty())
            aliases.push_back(&other);
      add_array(view, member, aliases);
    }
  }

  void add_array(const View& view, MemberUses member,
                 const std::vector<const MemberUses*>& aliases) {
    const uint64_t start = view.range.begin + member.offset;
    uint64_t period_bytes = std::lcm(member.stride, uint64_t{4});
    bool is_understood = !member.scalars.empty() && period_bytes != 0 &&
                         (replayer_.regions()[*view.region].start_offset() + start) % 4 == 0;
    for (const MemberUses* alias : aliases) {
      is_understood = merge_alias(member, *alias) && is_understood && alias->stride != 0;
      if (period_bytes <= kMaxPeriodBytes) period_bytes = std::lcm(period_bytes, alias->stride);
    }
    if (!is_understood || period_bytes > kMaxPeriodBytes)
      return note_unvaried(view, "some of ", "its declaration does not show what the data is");
    if ((member.uses & kNotShuffled) != 0)
      note_unvaried(view, "some or all of ",
                    "its values may become an index, an address, a bound or a loop condition");
    const spirv::Access& access = captured_.interface.find(view.set, view.binding)->access;
    VariedArray array{.region = *view.region,
                      .can_shuffle = member.count != 1 && (member.uses & kNotShuffled) == 0,
                      .is_read = access.read,
                      .is_written = access.written};
    fill_kinds(array, member, period_bytes);
    const RangeSet whole({start, view.range.begin + bytes_of_member(member).end});
    const RangeSet own = own_bytes(view) & whole;
    for (const Range& range : own) {
      const uint64_t skipped = (range.begin - start + period_bytes - 1) / period_bytes;
      if (const uint64_t begin = start + skipped * period_bytes; begin + 4 <= range.end)
        array.ranges.push_back({begin, begin + (range.end - begin) / 4 * 4});
    }
    if (!array.ranges.empty() &&
        (array.can_shuffle || std::ranges::any_of(array.kinds, std::identity())))
      plan_.arrays.push_back(std::move(array));
  }

  uint32_t captured_word(const View* view, uint64_t offset) {
    if (view == nullptr)
      return offset + 4 <= captured_.push_constants.size()
                 ? bits_of(ByteView(captured_.push_constants).subspan(offset, 4))
                 : 0;
    uint32_t word = 0;
    const uint64_t at = view->range.begin + offset;
    if (at + 4 <= view->range.end)
      replayer_.regions()[*view->region].read(
          RangeSet({at, at + 4}), false,
          [&](Range, ByteView bytes, ByteView) { word = bits_of(bytes); });
    return word;
  }

  // `view` is null for the push constants.
  void add_sizes(const BlockUses& block, const View* view) {
    for (const MemberUses& member : block.members)
      for (const ScalarUse& scalar : member.scalars) {
        if (member.count != 1 || !scalar.has(ScalarUse::kBound) ||
            (scalar.type != Scalar::kU32 && scalar.type != Scalar::kI32))
          continue;
        const uint64_t offset = member.offset + scalar.offset;
        std::string name = member.name;
        for (const spirv::PushConstant& constant : captured_.interface.push_constants)
          if (view == nullptr && name.empty() && constant.offset == offset) name = constant.name;
        if (view != nullptr && name.empty())
          if (const spirv::Resource* resource = captured_.interface.find(view->set, view->binding))
            name = resource->name;
        const std::string place =
            strf("byte {} of {}{}", offset,
                 view == nullptr ? "the push constants"
                                 : binding_text(view->set, view->binding, view->element),
                 name.empty() ? "" : strf(" ({})", name));
        if (!scalar.has(ScalarUse::kCritical | ScalarUse::kTableIndex))
          add_size(view, offset, scalar, place);
        else
          has_fixed_sizes_ = true;
      }
  }

  void add_size(const View* view, uint64_t offset, const ScalarUse& scalar,
                const std::string& place) {
    const uint32_t size = captured_word(view, offset);
    if (size > INT32_MAX) return;
    const std::string id =
        view == nullptr ? strf("push{}", offset)
                        : strf("{}.{}.{}.{}", view->set, view->binding, view->element, offset);
    const auto add = [&](std::vector<DerivedInput>& list, uint32_t less, bool must_write_less) {
      if (less >= size) return;
      list.push_back({strf("size-{}-{}", id, less),
                      strf("the size at {} is {} in place of {}", place, size - less, size),
                      FindingKind::kSizeDependent, std::nullopt, DerivedInput::Step{Change::kNoise},
                      SizeChange{view != nullptr ? view->region : std::nullopt,
                                 (view != nullptr ? view->range.begin : 0) + offset, size,
                                 size - less, must_write_less}});
    };
    // A shader that divides a size may rely on its being a multiple of a vector or a block.
    const bool is_rounded = scalar.has(ScalarUse::kRounded);
    if (!is_rounded) add(first_sizes_, 1, false);
    // A larger step could make a remainder negative, and its loop nearly endless.
    if (!scalar.has(ScalarUse::kRemainder))
      add(is_rounded ? first_sizes_ : later_sizes_, is_rounded ? 32 : 24, true);
  }

  bool can_change(Change change) const {
    return std::ranges::any_of(
        plan_.arrays, [&](const VariedArray& array) { return changes_input(change, array); });
  }

  void add_values(const char* id, const char* description, Change change, int32_t amount = 0) {
    if (can_change(change))
      plan_.inputs.push_back({.id = id,
                              .description = description,
                              .inputs = DerivedInput::Step{change, amount},
                              .is_extreme = std::abs(amount) > 3});
  }

  void list_inputs() {
    using Step = DerivedInput::Step;
    std::vector<DerivedInput>& inputs = plan_.inputs;
    const bool has_outputs = std::ranges::any_of(plan_.arrays, &VariedArray::is_written);
    add_values("signs", "half of the input values have the other sign", Change::kSigns);
    if (has_outputs) {
      inputs.push_back({.id = "outputs",
                        .description = "the outputs start with other values, none of them zero",
                        .outputs = Step{Change::kNoise}});
      for (const int32_t half : {0, 1})
        inputs.push_back(
            {strf("history-{}", half + 1),
             "the outputs hold an earlier run's result, with half of its values changed",
             FindingKind::kHistoryDependent, std::nullopt, Step{Change::kSomeNoise, half}});
    }
    inputs.insert(inputs.end(), first_sizes_.begin(), first_sizes_.end());
    add_values("large", "the input values are 1024 times as large", Change::kScale, 10);
    add_values("shuffled", "the elements or blocks of the inputs are shuffled", Change::kShuffle);
    add_values("zeros", "all input values are zero", Change::kZeros);
    add_values("noise", "the input values are random, of the same magnitudes, and not zero",
               Change::kNoise);
    add_values("larger", "the input values are 8 times as large", Change::kScale, 3);
    add_values("small", "the input values are 1024 times as small", Change::kScale, -10);
    add_values("some-zeros", "a quarter of the input values are zero", Change::kSomeZeros);
    add_values("negative", "all input values are negative", Change::kNegative);
    if (has_outputs && can_change(Change::kSomeNoise))
      inputs.push_back({"history-inputs",
                        "the outputs hold an earlier run's result, and half of the input values "
                        "have changed since",
                        FindingKind::kHistoryDependent, Step{Change::kSomeNoise}, Step()});
    inputs.insert(inputs.end(), later_sizes_.begin(), later_sizes_.end());
    add_values("positive", "all input values are positive", Change::kPositive);
    add_values("smaller", "the input values are 8 times as small", Change::kScale, -3);
    add_values("huge", "the input values are 2^24 times as large", Change::kScale, 24);
    add_values("tiny", "the input values are 2^24 times as small", Change::kScale, -24);
    if (has_fixed_sizes_) notes_.insert("sizes that may become part of an index were not varied");
  }

  Replayer& replayer_;
  const Shader& captured_;
  std::vector<BlockUses> blocks_;
  std::vector<const View*> views_;
  std::vector<RangeSet> unsafe_;  // For each of `views_`.
  std::vector<DerivedInput> first_sizes_;
  std::vector<DerivedInput> later_sizes_;
  bool has_fixed_sizes_ = false;
  std::set<std::string> notes_;
  InputPlan plan_;
};

}  // namespace

bool SizeChange::apply(Bytes& push_constants) const {
  if (region) return true;
  if (offset + 4 > push_constants.size() ||
      bits_of(ByteView(push_constants).subspan(offset, 4)) != from)
    return false;
  std::memcpy(&push_constants[offset], &to, sizeof to);
  return true;
}

bool changes_input(Change change, const VariedArray& array) {
  if (!array.is_read) return false;
  if (change == Change::kShuffle) return array.can_shuffle;
  // The floats of a quantised block may depend on each other and on its integers, as a scale and a
  // sum do. Only these changes keep such a block valid.
  return array.has_numbers && (array.quantised_block_bytes == 0 || change == Change::kSigns ||
                               change == Change::kZeros || change == Change::kSomeZeros);
}

InputPlan plan_inputs(Replayer& replayer, const Shader& captured) {
  InputPlanner planner(replayer, captured);
  planner.find_arrays_and_sizes();
  std::deque<Replayer> replayers;
  std::deque<InputPlanner> passes;
  Coverage taken(replayer.regions().size());
  Coverage written = taken;
  size_t first_varied = 0;
  for (const Pass& pass : captured.passes) {
    passes.emplace_back(replayers.emplace_back(replayer, *pass.capture, gpu::Record()), pass.shader)
        .find_arrays_and_sizes();
    const Coverage unsafe = passes.back().unsafe();
    if (!is_empty(unsafe & written)) first_varied = passes.size() - 1;
    taken = taken | unsafe;
    for (const auto& [region, bytes] : pass.written) written[region] = written[region] | bytes;
  }
  for (size_t i = 0; i < passes.size(); ++i)
    planner.add_pass(passes[i], captured.passes[i].step, i >= first_varied, taken);
  for (const InputPlanner& pass : passes) planner.keep_sizes_of(pass);
  return planner.finish();
}

}  // namespace vkr
