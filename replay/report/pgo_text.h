// The result of `pgo` as text.
#pragma once

#include "replay/model/comparison.h"

namespace vkr::report {

std::string pgo_text(const PerCapture<PgoResult>& result);

}  // namespace vkr::report
