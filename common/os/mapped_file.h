// A file that several processes change in place. What they write outlives them, even if they are
// killed.
#pragma once

#include <span>

#include "common/os/files.h"

namespace vkr::os {

// The mapping lasts until the process ends. Throws if the file cannot be mapped.
std::span<uint8_t> map_file_for_writing(const Path& path);

}  // namespace vkr::os
