// The results of `stats` as text.
#pragma once

#include "replay/model/stats.h"

namespace vkr::report {

std::string stats_text(const StatsResult& result);
std::string target_list_text(const TargetList& list);

// How tables name a target.
std::string gpu_of(const StatsTarget& target);
std::string driver_of(const StatsTarget& target);
// What got worse, and which limits that breaks.
std::vector<std::string> change_remarks(const StatsEntry& entry);

}  // namespace vkr::report
