// Turns the findings of the checks in replay/instrument/ into those that results report.
#pragma once

#include "replay/instrument/rules.h"
#include "replay/model/output_check.h"

namespace vkr {

SourcePlace source_place(const spirv::SourceLine& where);

// Findings that say the same about one source line become one, with the sum of their counts.
std::vector<ReportedFinding> report_findings(const std::vector<Finding>& findings);

// Describes the largest difference in the first binding that fails.
std::string first_difference_text(const OutputCheck& check);

}  // namespace vkr
