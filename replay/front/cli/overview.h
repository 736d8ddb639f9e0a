// The text of `vkreplay --help`.
#pragma once

#include "replay/front/options/command.h"

namespace vkr::cli {

// Lists the commands under their jobs.
std::string overview(const std::vector<options::Command>& commands);

}  // namespace vkr::cli
