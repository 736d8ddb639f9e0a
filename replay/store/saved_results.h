// Reads what users have saved: profiles, and the output of commands with --json.
#pragma once

#include "common/os/files.h"
#include "replay/model/report.h"

namespace vkr {

ProfileResult read_profile(const Path& file);
StatsResult read_stats(const Path& file);

// A profile, or the result of any command that a report can show. A set gives a part for each of
// its captures.
std::vector<ReportPart> read_report_parts(const Path& file);

}  // namespace vkr
