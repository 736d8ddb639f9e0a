#include "replay/search/optimize/size_bands.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

namespace vkr {
namespace {

// Cheaper classes get no search, though a change for a range of sizes may serve them.
constexpr size_t kMostClassesOfPipeline = 256;
// A band reaches from half to twice the workgroups and the time of its costliest class.
constexpr double kBandFactor = 2;
constexpr double kShareOfInterleavedGaps = 0.75;

// Two uses of a pipeline take turns, as a model's layers have several matrices each. Two sizes of
// one use do not: one size lasts for a whole request.
class PipelineClasses {
 public:
  // `numbers` has the costliest first.
  PipelineClasses(const std::map<uint32_t, TimedClass>& all, Words numbers)
      : numbers_(std::move(numbers)), gaps_with_(numbers_.size(), Words(numbers_.size())) {
    for (const uint32_t number : numbers_) classes_.push_back(&all.at(number));
  }

  void add_dispatch(uint32_t index) {
    const auto previous = std::ranges::find(recent_, index);
    if (previous == recent_.end()) return recent_.push_back(index);
    for (auto between = previous + 1; between != recent_.end(); ++between)
      ++gaps_with_[index][*between];
    std::rotate(previous, previous + 1, recent_.end());
  }

  void add_bands(std::vector<SizeBand>& bands) const {
    for (const Words& family : families())
      for (Words left = family; !left.empty();) {
        const uint32_t centre = left[0];
        const auto far = std::stable_partition(
            left.begin(), left.end(), [&](uint32_t index) { return is_close(index, centre); });
        bands.push_back(band_of({left.begin(), far}, family));
        left.erase(left.begin(), far);
      }
  }

 private:
  const measure::DispatchClass& dispatches(uint32_t index) const {
    return classes_[index]->dispatches;
  }
  uint64_t size_of(uint32_t index) const {
    return SizeRange::size_of(dispatches(index).shape.groups);
  }

  bool take_turns(uint32_t rarer, uint32_t other) const {
    if (classes_[rarer]->count > classes_[other]->count) std::swap(rarer, other);
    const auto gaps = static_cast<double>(classes_[rarer]->count - 1);
    return gaps > 0 && gaps_with_[rarer][other] >= kShareOfInterleavedGaps * gaps;
  }

  Bytes common_mask(const Words& indices) const {
    const measure::DispatchClass& first = dispatches(indices[0]);
    Bytes mask = first.push_mask;
    for (const uint32_t index : indices)
      for (size_t at = 0; at + 4 <= mask.size(); at += 4)
        if (const measure::DispatchClass& one = dispatches(index);
            at + 4 > one.push_mask.size() || one.push_mask[at] == 0 ||
            !std::equal(&one.push_constants[at], &one.push_constants[at] + 4,
                        &first.push_constants[at]))
          std::fill_n(&mask[at], 4, 0);
    return mask;
  }

  // The most similar classes are joined first, unless that would join two that take turns.
  std::vector<Words> families() const {
    std::vector<std::tuple<size_t, uint32_t, uint32_t>> pairs;
    for (uint32_t a = 0; a < classes_.size(); ++a)
      for (uint32_t b = 0; b < a; ++b) {
        const Bytes mask = common_mask({a, b});
        const size_t differing_words = std::ranges::count(mask, 0) / 4;
        if (differing_words <= std::max<size_t>(mask.size() / 8, 2))
          pairs.emplace_back(differing_words, b, a);
      }
    std::ranges::sort(pairs);
    Words family_of(classes_.size());
    std::iota(family_of.begin(), family_of.end(), 0);
    std::vector<Words> all;
    for (const uint32_t index : family_of) all.push_back({index});
    std::set<std::pair<uint32_t, uint32_t>> kept_apart;
    for (const auto& [differing_words, a, b] : pairs) {
      const uint32_t kept = std::min(family_of[a], family_of[b]);
      const uint32_t joined = std::max(family_of[a], family_of[b]);
      if (kept == joined || kept_apart.contains({kept, joined})) continue;
      if (any_take_turns(all[kept], all[joined])) {
        kept_apart.emplace(kept, joined);
        continue;
      }
      for (const uint32_t index : std::exchange(all[joined], {})) {
        family_of[index] = kept;
        all[kept].push_back(index);
      }
    }
    for (Words& family : all) std::ranges::sort(family);
    return all;
  }

  bool any_take_turns(const Words& some, const Words& others) const {
    return std::ranges::any_of(some, [&](uint32_t a) {
      return std::ranges::any_of(others, [&](uint32_t b) { return take_turns(a, b); });
    });
  }

  bool is_close(uint32_t a, uint32_t b) const {
    const auto mean_ns = [&](uint32_t index) {
      return classes_[index]->total_ns / static_cast<double>(classes_[index]->count);
    };
    const auto are_close = [](double x, double y) {
      return x <= kBandFactor * y && y <= kBandFactor * x;
    };
    return are_close(static_cast<double>(size_of(a)), static_cast<double>(size_of(b))) &&
           are_close(mean_ns(a), mean_ns(b));
  }

  SizeBand band_of(const Words& members, const Words& family) const {
    SizeBand band{.seen = {UINT64_MAX, 0},
                  .band_mask = common_mask(members),
                  .has_other_sizes = family.size() > 1};
    if (band.has_other_sizes) band.family_mask = common_mask(family);
    for (const uint32_t index : members) {
      band.classes.push_back(numbers_[index]);
      band.seen = {std::min(band.seen.least, size_of(index)),
                   std::max(*band.seen.greatest, size_of(index))};
    }
    std::set<uint32_t> axes;
    for (const uint32_t index : family)
      for (uint32_t axis = 0; axis < 3; ++axis)
        if (dispatches(index).shape.groups[axis] != dispatches(family[0]).shape.groups[axis])
          axes.insert(axis);
    if (axes.size() == 1) band.growing_axis = *axes.begin();
    return band;
  }

  Words numbers_;
  std::vector<const TimedClass*> classes_;
  Words recent_;  // The class that ran last is at the end.
  // How often the second class ran between two successive dispatches of the first.
  std::vector<Words> gaps_with_;
};

}  // namespace

std::vector<SizeBand> find_size_bands(const std::map<uint32_t, TimedClass>& classes,
                                      const Words& order) {
  std::map<PipelineKey, Words> by_pipeline;
  for (const auto& [number, one] : classes)
    by_pipeline[one.dispatches.shape.pipeline].push_back(number);
  std::deque<PipelineClasses> pipelines;
  std::map<uint32_t, std::pair<PipelineClasses*, uint32_t>> places;
  for (auto& [key, numbers] : by_pipeline) {
    std::ranges::stable_sort(numbers, std::greater(),
                             [&](uint32_t number) { return classes.at(number).total_ns; });
    numbers.resize(std::min(numbers.size(), kMostClassesOfPipeline));
    PipelineClasses& pipeline = pipelines.emplace_back(classes, numbers);
    for (uint32_t index = 0; index < numbers.size(); ++index)
      places[numbers[index]] = {&pipeline, index};
  }
  for (const uint32_t number : order)
    if (const auto place = places.find(number); place != places.end())
      place->second.first->add_dispatch(place->second.second);
  std::vector<SizeBand> bands;
  for (const PipelineClasses& pipeline : pipelines) pipeline.add_bands(bands);
  return bands;
}

}  // namespace vkr
