#include "replay/commands/stats_limits.h"

namespace vkr {
namespace {

std::optional<uint64_t> figure(const Json& entry, const char* key) {
  if (!entry.is_object() || !entry.contains("statistics") || !entry["statistics"].contains(key))
    return std::nullopt;
  const Json& value = entry["statistics"][key];
  return value.is_number() ? std::optional(value.get<uint64_t>()) : std::nullopt;
}

std::optional<uint64_t> spills(const Json& entry) {
  const auto vector = figure(entry, "spilled_vgprs");
  return vector ? std::optional(*vector + figure(entry, "spilled_sgprs").value_or(0))
                : std::nullopt;
}

}  // namespace

ExitStatus judge_statistics(Json& entry, const Json& before, const StatsLimits& limits,
                            bool is_new) {
  const std::optional<uint64_t> vgprs = figure(entry, "vgprs");
  const std::optional<uint64_t> old_vgprs = figure(before, "vgprs");
  const std::optional<uint64_t> spilled = spills(entry);
  const uint64_t gain = vgprs && old_vgprs && *vgprs > *old_vgprs ? *vgprs - *old_vgprs : 0;
  const bool began_to_spill = (is_new || spills(before) == 0U) && spilled > 0U;
  const bool stopped_compiling = entry.contains("error") && old_vgprs;

  std::vector<std::string> changes;
  std::vector<std::string> broken;
  if (gain > 0) changes.push_back(strf("gained {}", count_text(gain, "VGPR")));
  if (began_to_spill) changes.emplace_back("began to spill");
  if (stopped_compiling) changes.emplace_back("stopped compiling");
  if (limits.vgprs && vgprs > limits.vgprs) broken.emplace_back("--max-vgprs");
  if (limits.spills && spilled > limits.spills) broken.emplace_back("--max-spills");
  if (limits.vgpr_gain && (gain > *limits.vgpr_gain || stopped_compiling))
    broken.emplace_back("--max-vgpr-gain");
  if (limits.no_new_spills && (began_to_spill || stopped_compiling))
    broken.emplace_back("--no-new-spills");
  entry["changes"] = changes;
  entry["broken_limits"] = broken;
  if (!broken.empty()) return kDiffers;

  // One that did not compile before either has not got worse.
  const bool failed_before =
      before.is_object() && before.contains("error") && entry.contains("error");
  const bool untold = ((limits.vgprs || limits.vgpr_gain) && !vgprs) ||
                      ((limits.spills || limits.no_new_spills) && !spilled);
  if (!untold || failed_before) return kFine;
  add_notes(entry, {"the limits cannot be checked, for want of these statistics"});
  return kCouldNot;
}

}  // namespace vkr
