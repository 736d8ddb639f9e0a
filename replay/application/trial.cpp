#include "replay/application/trial.h"

#include <algorithm>

namespace vkr {

process::ApplicationRun Trial::application(Side side) const {
  const Path& folder = side == kVariant ? replacements_ : no_replacements_.path();
  return {options_.application,
          {{"VKREPLAY_REPLACE", folder.string()}, {"VKREPLAY_SIZES", "0"}},
          options_.driver,
          true,
          {},
          options_.input};
}

void Trial::expect_success(const process::ApplicationResult& ran, Side side) const {
  if (!ran.layer.failures.empty()) throw Error::could_not("{}", join(ran.layer.failures, "\n"));
  if (!ran.exit.ok())
    throw Error::could_not("{} {} with {}", options_.application[0], ran.exit.describe(),
                           side == kVariant ? "the variant" : "its own shaders");
}

Trial::RunTotals Trial::run_timed(Side side, bool light) const {
  const ProfiledRun run = run_profiled(application(side), light);
  expect_success(run.ran, side);
  expect_dispatches(run, options_.application[0]);
  if (side == kVariant || undisturbed_.empty()) observe_(run.log);
  RunTotals totals;
  for (const measure::Row& row : measure::rank(run.log, options_.window, {}))
    if (row.time.samples > 0)
      totals[shape_of(run.log, row).key] = {row.members.size(), row.total_ns, row.replaced > 0,
                                            row.overlapped > 0};
  if (totals.empty())
    throw Error::could_not("no dispatch of {} was timed", options_.application[0]);
  return totals;
}

// Only a light profile shows which dispatches overlap.
void Trial::warm_up_original() { undisturbed_ = run_timed(kOriginal, true); }

void Trial::warm_up_variant() {
  for (const auto& [key, totals] : run_timed(kVariant, options_.light))
    if (totals.replaced)
      affected_[key] = {totals, undisturbed_.contains(key) && undisturbed_.at(key).overlapped};
}

void Trial::run_round(uint64_t round) {
  const std::array order =
      round % 2 == 0 ? std::array{kOriginal, kVariant} : std::array{kVariant, kOriginal};
  std::array<RunTotals, 2> runs;
  for (const Side side : order) runs[side] = run_timed(side, options_.light);
  // Wall time comes from runs of its own, since the layer's timer slows the application.
  for (const Side side : order) {
    if (!options_.times_wall) break;
    const process::ApplicationResult ran = process::run_application(application(side));
    expect_success(ran, side);
    wall_s_[side].push_back(ran.wall_s);
  }
  // Both sides count each shape as often as the original dispatched it, so that a side does not
  // lose only because it did more work.
  std::array<double, 2> totals_ns{};
  for (const auto& [key, original] : runs[kOriginal]) {
    const auto variant = runs[kVariant].find(key);
    if (variant == runs[kVariant].end() || variant->second.count != original.count) uneven_ = true;
    if (variant == runs[kVariant].end()) continue;
    for (const Side side : order) {
      const double mean_ns = runs[side].at(key).mean_ns();
      totals_ns[side] += mean_ns * static_cast<double>(original.count);
      if (affected_.contains(key)) affected_[key].means_ns[side].push_back(mean_ns);
    }
  }
  for (const Side side : order) gpu_ns_[side].push_back(totals_ns[side]);
}

TriedTime Trial::summarize(const PairedTimes& times) const {
  // The rounds are examined only once, at the end. This alpha then gives a 95% interval.
  measure::PairedTiming paired({options_.threshold, 0.1});
  for (size_t i = 0; i < times[kOriginal].size(); ++i)
    paired.add(times[kOriginal][i], times[kVariant][i]);
  paired.finish();
  return {measure::median(times[kOriginal]), measure::median(times[kVariant]),
          TimeRatio::of(paired)};
}

TriedWallTime Trial::wall_time() const {
  const TriedTime seconds = summarize(wall_s_);
  return {seconds.original_ns, seconds.variant_ns, seconds.speed};
}

std::vector<std::pair<ShapeKey, TriedShape>> Trial::shapes() const {
  std::vector<std::pair<ShapeKey, TriedShape>> all;
  for (const auto& [key, shape] : affected_)
    if (!shape.means_ns[kOriginal].empty())
      all.emplace_back(
          key, TriedShape{key.pipeline.name, key.pipeline.shader, key.groups, shape.totals.count,
                          shape.overlaps, summarize(shape.means_ns)});
  std::ranges::stable_sort(all, std::greater(), [&](const auto& entry) {
    return affected_.at(entry.first).totals.total_ns;
  });
  return all;
}

}  // namespace vkr
