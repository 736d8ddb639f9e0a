#include "replay/worker/inputs/input_plan.h"

#include <algorithm>
#include <numeric>

#include "replay/worker/inputs/input_addresses.h"
#include "replay/worker/inputs/input_constants.h"
#include "replay/worker/inputs/input_kinds.h"

namespace vkr {
namespace {

constexpr size_t kMaxVariedViews = 1024;
constexpr uint64_t kMaxPeriodBytes = 1 << 16;
// Constants that lie further into a buffer are not varied.
constexpr uint64_t kMaxConstantBytes = 1 << 16;

Range bytes_of_member(const MemberUses& member) {
  return {member.offset,
          member.count == 0 ? kMaxCaptureBytes : member.offset + member.count * member.stride};
}

class InputPlanner {
 public:
  InputPlanner(Replayer& replayer, const Shader& captured)
      : replayer_(replayer), captured_(captured) {
    if (!captured.passes.empty()) return;
    blocks_ = find_value_uses(captured);
    for (const View& view : replayer.capture().views) {
      const spirv::Resource* resource = captured.interface.find(view.set, view.binding);
      if (resource == nullptr || !resource->access.used || view.set == kAddressedSet) continue;
      if (view.region) views_.push_back(&view);
      if (!view.data.empty()) note_unvaried(view, "", "it is an inline uniform block");
    }
    if (captured.interface.follows_device_addresses)
      addressed_ = find_addressed_parts(replayer, blocks_);
    for (const AddressedPart& part : addressed_) views_.push_back(&part.view);
  }

  void find_unsafe_bytes() {
    for (const View* view : views_) unsafe_.push_back(unsafe_bytes(*view));
  }

  void find_arrays_and_sizes() {
    if (views_.size() > kMaxVariedViews) {
      notes_.insert(strf("no buffer was varied, because the dispatch has more than {} descriptors",
                         kMaxVariedViews));
      views_.clear();
    }
    find_unsafe_bytes();
    for (const View* view : views_) add_view(*view);
    find_constants();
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
    for (const auto sizes : {&ConstantInputs::first_sizes, &ConstantInputs::later_sizes})
      for (const DerivedInput& input : pass.constants_.*sizes)
        if (std::ranges::count(constants_.*sizes, input.id, &DerivedInput::id) == 0)
          (constants_.*sizes).push_back(input);
    if (!pass.constants_.first_guarded.empty())
      notes_.insert("for several steps, constants are varied only by making sizes smaller");
  }

  // A size is varied only if it is the same push constant in every pass that can read it.
  void keep_sizes_of(const InputPlanner& pass) {
    for (const auto sizes : {&ConstantInputs::first_sizes, &ConstantInputs::later_sizes})
      std::erase_if(constants_.*sizes, [&](const DerivedInput& input) {
        Bytes common = captured_.push_constants;
        const bool is_shared =
            !input.constants[0].region && input.apply(common) &&
            (input.constants[0].offset >= pass.captured_.interface.push_bytes ||
             std::ranges::count(pass.constants_.*sizes, input.id, &DerivedInput::id) > 0);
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
    const auto part =
        std::ranges::find(addressed_, &view, [](const AddressedPart& one) { return &one.view; });
    for (const BlockUses& block : part != addressed_.end() ? part->blocks : blocks_)
      if (!block.is_push_constants && block.set == view.set && block.binding == view.binding)
        found.push_back(&block);
    return found;
  }

  spirv::Access access_of(const View& view) const {
    if (view.set != kAddressedSet) return captured_.interface.find(view.set, view.binding)->access;
    spirv::Access access;
    for (const BlockUses* block : blocks_of(view))
      access |= {true, block->is_read, block->is_written};
    return access;
  }

  // The bytes that must not be varied on behalf of another view that overlaps this one.
  RangeSet unsafe_bytes(const View& view) const {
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
    const std::vector<const BlockUses*> blocks = blocks_of(view);
    if (!is_buffer_descriptor(view.type)) return add_texels(view, blocks);
    if (blocks.empty()) return;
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
    VariedArray array = array_for(view, member);
    fill_kinds(array, member, period_bytes);
    add_ranges(view, std::move(array), {start, view.range.begin + bytes_of_member(member).end});
  }

  void add_texels(const View& view, const std::vector<const BlockUses*>& blocks) {
    MemberUses texels{.count = 0};
    for (const BlockUses* block : blocks)
      for (const MemberUses& member : block->members) texels.uses |= member.uses;
    if (blocks.empty()) return;
    VariedArray array = array_for(view, texels);
    const ImageInfo* image = replayer_.capture().regions[*view.region].image.get();
    if (!fill_texel_kinds(array, view, image, texels.uses) ||
        (replayer_.regions()[*view.region].start_offset() + view.range.begin) % 4 != 0)
      return note_unvaried(view, "", "vkreplay cannot vary texels of its format");
    if (!array.has_numbers && array.can_shuffle)
      notes_.insert(strf("the texels of {} were only shuffled",
                         captured_.describe_binding(view.set, view.binding)));
    add_ranges(view, std::move(array), view.range);
  }

  VariedArray array_for(const View& view, const MemberUses& member) {
    if ((member.uses & kNotShuffled) != 0)
      note_unvaried(view, "some or all of ",
                    "its values may become an index, an address, a bound or a loop condition");
    return {.region = *view.region,
            .can_shuffle = member.count != 1 && (member.uses & kNotShuffled) == 0,
            .shuffles_if_guarded = member.count != 1 && (member.uses & kNotShuffled) != 0 &&
                                   (member.uses & ScalarUse::kLoopCondition) == 0 &&
                                   !access_of(view).written,
            .is_read = access_of(view).read,
            .is_written = access_of(view).written};
  }

  // Adds the array to the plan, with those bytes of `whole` that belong to the view.
  void add_ranges(const View& view, VariedArray array, Range whole) {
    const uint64_t start = whole.begin;
    const uint64_t period_bytes = 4 * array.kinds.size();
    const RangeSet own = own_bytes(view) & RangeSet(whole);
    for (const Range& range : own) {
      const uint64_t skipped = (range.begin - start + period_bytes - 1) / period_bytes;
      if (const uint64_t begin = start + skipped * period_bytes; begin + 4 <= range.end)
        array.ranges.push_back({begin, begin + (range.end - begin) / 4 * 4});
    }
    if (array.ranges.empty()) return;
    if (array.shuffles_if_guarded) index_arrays_.push_back(array);
    if ((array.can_shuffle || std::ranges::any_of(array.kinds, std::identity())))
      plan_.arrays.push_back(std::move(array));
  }

  void find_constants() {
    std::vector<ConstantBlock> blocks;
    std::vector<const View*> images;
    for (const BlockUses& block : blocks_)
      if (block.is_push_constants) blocks.push_back({&block, nullptr, captured_.push_constants});
    for (const View* view : views_) {
      if (view->image_view) images.push_back(view);
      const std::vector<const BlockUses*> own = blocks_of(*view);
      if (own.size() != 1 || access_of(*view).written) continue;
      uint64_t end = 0;
      for (const MemberUses& member : own[0]->members)
        if (member.count == 1) end = std::max(end, member.offset + member.stride);
      if (end > 0)
        blocks.push_back(
            {own[0], view, read_start_of(replayer_, *view, std::min(end, kMaxConstantBytes))});
    }
    constants_ = list_constant_inputs(replayer_.capture(), captured_, blocks, images);
  }

  // An input that changes the values as well as a constant is left out if there are no values.
  void add_all(const std::vector<DerivedInput>& inputs) {
    for (const DerivedInput& input : inputs)
      if (!input.inputs || can_change(input.inputs->change)) plan_.inputs.push_back(input);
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
                              .is_extreme = std::abs(amount) > 3 || change == Change::kOffset});
  }

  // Indices may have to agree with each other, as the rows of a sparse matrix do. So they are
  // shuffled only if the shader has no other input to vary.
  void add_shuffled_indices() {
    if (index_arrays_.empty() || std::ranges::any_of(plan_.arrays, &VariedArray::is_read)) return;
    for (VariedArray& array : index_arrays_) {
      array.can_shuffle = true;
      plan_.arrays.push_back(std::move(array));
    }
    add_values("shuffled", "the elements or blocks of the inputs are shuffled", Change::kShuffle);
    plan_.inputs.back().is_guarded = true;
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
    add_all(constants_.first_sizes);
    add_values("large", "the input values are 1024 times as large", Change::kScale, 10);
    add_values("offset", "the input values have a mean far larger than their spread",
               Change::kOffset);
    add_values("shuffled", "the elements or blocks of the inputs are shuffled", Change::kShuffle);
    add_shuffled_indices();
    add_all(constants_.first_guarded);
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
    add_all(constants_.later_sizes);
    add_all(constants_.later_guarded);
    add_values("positive", "all input values are positive", Change::kPositive);
    add_values("smaller", "the input values are 8 times as small", Change::kScale, -3);
    add_values("huge", "the input values are 2^24 times as large", Change::kScale, 24);
    add_values("tiny", "the input values are 2^24 times as small", Change::kScale, -24);
    if (constants_.has_fixed_sizes)
      notes_.insert("sizes that may become part of an index were not made smaller");
    if (constants_.has_fixed_values)
      notes_.insert("strides and other constants that may become an index were not varied");
  }

  Replayer& replayer_;
  const Shader& captured_;
  std::vector<BlockUses> blocks_;
  std::vector<AddressedPart> addressed_;
  std::vector<const View*> views_;
  std::vector<RangeSet> unsafe_;  // For each of `views_`.
  ConstantInputs constants_;
  std::vector<VariedArray> index_arrays_;  // See VariedArray::shuffles_if_guarded.
  std::set<std::string> notes_;
  InputPlan plan_;
};

}  // namespace

bool DerivedInput::apply(Bytes& push_constants) const {
  Bytes changed = push_constants;
  for (const ConstantChange& change : constants) {
    if (change.region) continue;
    if (change.offset + 4 > changed.size() ||
        bits_of(ByteView(push_constants).subspan(change.offset, 4)) != change.from)
      return false;
    std::memcpy(&changed[change.offset], &change.to, sizeof change.to);
  }
  push_constants = std::move(changed);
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

Coverage find_steering_bytes(Replayer& replayer, const Shader& captured) {
  if (!captured.passes.empty())
    return accessible_bytes(replayer.capture(), captured, &spirv::Access::read);
  InputPlanner planner(replayer, captured);
  planner.find_unsafe_bytes();
  return planner.unsafe();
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
