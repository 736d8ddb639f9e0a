// The result of `profile` as text and as CSV.
#pragma once

#include "replay/model/profile.h"

namespace vkr::report {

std::string profile_text(const ProfileResult& result, size_t max_rows);
// What tells a row from the others of its shader, constants and grid.
std::string difference_of(const ProfileRow& row, const std::vector<ProfileRow>& rows);
std::string profile_csv(const ProfileResult& result);

}  // namespace vkr::report
