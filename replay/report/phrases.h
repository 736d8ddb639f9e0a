// Parts that several reports share.
#pragma once

#include <string>

#include "common/base/text.h"
#include "common/json/json.h"
#include "replay/report/table.h"

namespace vkr::report {

// A string as it is, another value as JSON, and null as `if_null`.
std::string plain(const Json& value, const std::string& if_null = "-");
std::string grid(const Json& groups);
// "matvec, 64,1,1 groups, shader 0123456789abcdef".
std::string title(const Json& result);
std::string device_line(const Json& device);
// The verdict, and under it the reason and each mismatch.
std::string check_lines(const Json& check);
// "file:line", or else the block; or nothing.
std::string place_text(const Json& entry);
std::string finding_line(const Json& finding);
std::string statistics_line(const Json& statistics);
// "12 matrix, 40 memory, ..."; why there is no ISA; or nothing if it was not asked for.
std::string mix_line(const Json& entry);
// "12.3%".
std::string percent(const Json& share);
// "0.980 to 0.990".
std::string interval_text(const Json& interval);
// "13.2 µs median over 512 dispatches, 9.1% of its GPU time"; or nothing.
std::string in_application_line(const Json& result);
std::string conditions_line(const Json& conditions);
// Why result[key] is null.
std::string unmeasured(const Json& result, const char* key);
std::string note_lines(const Json& result);
// `one` for a capture's result; for a set's, `one` for each.
std::string each_capture(const Json& result, std::string (*one)(const Json&));

// A variant's verdict, or that it failed or was wrong.
std::string verdict_text(const Json& variant);
std::string ratio_text(const Json& variant);
std::string median_text(const Json& entry);
// Of a target of `stats`.
std::string gpu_of(const Json& target);
std::string driver_of(const Json& target);
// "Next: vkreplay COMMAND PATH OPTIONS".
std::string next_line(const char* command, const Json& result, const std::string& options = "");
// A variant's options, if there is one, and the tolerance that `result` was judged with.
std::string with_tolerance(const Json& variant, const Json& result);

// Of one branch, or of all copies of it.
std::string branch_text(const std::vector<Json>& copies);
struct AnnotatedLine {
  uint64_t number = 0;
  std::string text;
  std::string invocations;  // Empty if the line has no code.
  std::string heat;
  std::string branches;
  double share = 0;
};
// For a file of a result of `branches`.
std::vector<AnnotatedLine> annotate(const Json& source, const Json& branches);

// Our names for statistics, and how they read.
struct StatisticName {
  const char* key;
  const char* text;
};
std::span<const StatisticName> statistic_names();

}  // namespace vkr::report
