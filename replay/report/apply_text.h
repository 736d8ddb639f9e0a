// What `apply` says on stderr once the application has ended.
#pragma once

#include "replay/commands/apply.h"

namespace vkr::report {

std::vector<std::string> apply_lines(const commands::ApplyResult& result);

}  // namespace vkr::report
