#include "replay/inspect/stats/limits.h"

namespace vkr {
namespace {

std::optional<uint64_t> vgprs_of(const StatsEntry* entry) {
  return entry != nullptr ? entry->compiled.statistic(Statistic::kVgprs) : std::nullopt;
}

std::optional<uint64_t> spills_of(const StatsEntry* entry) {
  if (entry == nullptr) return std::nullopt;
  const auto vector_spills = entry->compiled.statistic(Statistic::kSpilledVgprs);
  if (!vector_spills) return std::nullopt;
  return *vector_spills + entry->compiled.statistic(Statistic::kSpilledSgprs).value_or(0);
}

}  // namespace

ExitStatus apply_limits(StatsEntry& entry, const StatsEntry* before, const StatsLimits& limits,
                        bool is_new) {
  const std::optional<uint64_t> vgprs = vgprs_of(&entry);
  const std::optional<uint64_t> old_vgprs = vgprs_of(before);
  const std::optional<uint64_t> spills = spills_of(&entry);
  const uint64_t gain = vgprs && old_vgprs && *vgprs > *old_vgprs ? *vgprs - *old_vgprs : 0;
  const bool began_to_spill = (is_new || spills_of(before) == 0U) && spills > 0U;
  const bool stopped_compiling = entry.error && old_vgprs;

  if (gain > 0) entry.changes.push_back(strf("gained {}", count_text(gain, "VGPR")));
  if (began_to_spill) entry.changes.emplace_back("began to spill");
  if (stopped_compiling) entry.changes.emplace_back("stopped compiling");
  std::vector<std::string>& broken = entry.broken_limits;
  if (limits.vgprs && vgprs > limits.vgprs) broken.emplace_back("--max-vgprs");
  if (limits.spills && spills > limits.spills) broken.emplace_back("--max-spills");
  if (limits.vgpr_gain && (gain > *limits.vgpr_gain || stopped_compiling))
    broken.emplace_back("--max-vgpr-gain");
  if (limits.no_new_spills && (began_to_spill || stopped_compiling))
    broken.emplace_back("--no-new-spills");
  if (!broken.empty()) return kDiffers;

  // A shader that did not compile before either has not got worse.
  const bool failed_both_times = before != nullptr && before->error && entry.error;
  const bool lacks_statistics = ((limits.vgprs || limits.vgpr_gain) && !vgprs) ||
                                ((limits.spills || limits.no_new_spills) && !spills);
  if (!lacks_statistics || failed_both_times) return kFine;
  entry.notes.add("the limits cannot be checked, for want of these statistics");
  return kCouldNot;
}

}  // namespace vkr
