// The HTML for each kind of result, without the headings that place it on the page.
#pragma once

#include "replay/model/report.h"
#include "replay/report/html.h"

namespace vkr::report {

Html faint(const std::string& text);
// The verdict, and the ratio beside it.
Html speed_html(const TimeRatio& speed);
Html notes_html(const Notes& notes);
// A diff that the reader can fold away. Nothing for an empty diff.
Html folded_diff(const std::string& summary, const std::string& diff);
// Why the output is not bit-exact, under a heading unless that is empty.
Html check_html(const std::string& heading, const CheckEntry& result);

// `patch` is the edit of the source that belongs to the result.
Html part_html(const CaptureInfo& info, const std::string& patch);
Html part_html(const Comparison& result, const std::string& patch);
Html part_html(const TuneResult& result, const std::string& patch);
Html part_html(const PgoResult& result);
Html part_html(const ProfileResult& profile);
Html part_html(const OptimizeResult& result);
Html part_html(const CaptureRun& run);
Html part_html(const BranchesResult& result);
Html part_html(const SanitizeResult& result);
Html part_html(const ShowResult& result);

}  // namespace vkr::report
