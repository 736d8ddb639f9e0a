// The result of `check` as text.
#pragma once

#include "replay/model/check.h"

namespace vkr::report {

// The output check and the findings.
std::string check_entry_lines(const CheckEntry& entry);
std::string check_text(const CheckResult& result);

}  // namespace vkr::report
