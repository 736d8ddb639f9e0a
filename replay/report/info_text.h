// The result of `info` as text.
#pragma once

#include "replay/model/info.h"

namespace vkr::report {

std::string one_info_text(const CaptureInfo& info);
std::string info_text(const PerCapture<CaptureInfo>& result);

}  // namespace vkr::report
