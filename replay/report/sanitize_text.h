// The result of `sanitize` as text.
#pragma once

#include "replay/model/instrumented.h"

namespace vkr::report {

std::string sanitize_text(const PerCapture<SanitizeResult>& result);

}  // namespace vkr::report
