// The result of `diff` as text.
#pragma once

#include "replay/model/profile.h"

namespace vkr::report {

std::string diff_text(const DiffResult& result);

}  // namespace vkr::report
