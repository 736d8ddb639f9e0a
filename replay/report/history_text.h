// The result of `history` as text.
#pragma once

#include "replay/model/history.h"

namespace vkr::report {

std::string history_text(const PerCapture<CaptureHistory>& result);

}  // namespace vkr::report
