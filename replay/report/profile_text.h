// The result of `profile` as text and as CSV.
#pragma once

#include "replay/model/profile.h"

namespace vkr::report {

std::string profile_text(const ProfileResult& result, size_t max_rows);
std::string profile_csv(const ProfileResult& result);

}  // namespace vkr::report
