// The result of `check` as text.
#pragma once

#include "replay/results/check.h"

namespace vkr::report {

std::string check_text(const CheckResult& result);

}  // namespace vkr::report
