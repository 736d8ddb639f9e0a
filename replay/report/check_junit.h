// The result of `check` as JUnit XML.
#pragma once

#include "replay/model/check.h"

namespace vkr::report {

std::string check_junit(const CheckResult& result);

}  // namespace vkr::report
