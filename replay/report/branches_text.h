// The result of `branches` as text.
#pragma once

#include "replay/model/instrumented.h"

namespace vkr::report {

std::string one_branches_text(const BranchesResult& result);
std::string branches_text(const PerCapture<BranchesResult>& result);

}  // namespace vkr::report
