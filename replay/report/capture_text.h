// The results of `capture` and `trim` as text.
#pragma once

#include "replay/model/check.h"

namespace vkr::report {

std::string capture_text(const CaptureResult& result);
std::string trim_text(const TrimResult& result);

}  // namespace vkr::report
