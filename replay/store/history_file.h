// Prepares a file of a capture's history for being passed on.
#pragma once

#include "common/os/files.h"

namespace vkr {

// Earlier releases stored an application's command and home directories there. This removes them.
std::string shareable_history_file(const std::string& text, const Path& file);

}  // namespace vkr
