// Results as text for people, and in other tools' formats.
#pragma once

#include <string>

#include "common/json/json_fwd.h"

namespace vkr::report {

std::string capture_text(const Json& result);
std::string trim_text(const Json& result);
std::string pack_text(const Json& result);
std::string info_text(const Json& result);
std::string run_text(const Json& result);
std::string check_text(const Json& result);
std::string check_junit(const Json& result);
std::string doctor_text(const Json& result);
std::string stats_text(const Json& result);
std::string source_text(const Json& result);
std::string compare_text(const Json& result);
std::string contest_text(const Json& result);
std::string branches_text(const Json& result);
std::string sanitize_text(const Json& result);
std::string pgo_text(const Json& result);
std::string compare_markdown(const Json& result);
std::string tune_text(const Json& result);
std::string history_text(const Json& result);
std::string profile_text(const Json& result, size_t rows);
std::string profile_csv(const Json& result);
std::string diff_text(const Json& result);
std::string try_text(const Json& result);
// Of what gather() gives.
std::string html_report(const Json& gathered);
std::string report_text(const Json& result);

}  // namespace vkr::report
