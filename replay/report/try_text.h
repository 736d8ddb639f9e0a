// The result of `try` as text.
#pragma once

#include "replay/model/profile.h"

namespace vkr::report {

std::string try_text(const TryResult& result);

}  // namespace vkr::report
