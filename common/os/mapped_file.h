// A file that several processes change in place. What they write outlives them, even if they are
// killed.
#pragma once

#include <span>

#include "common/os/files.h"

namespace vkr::os {

// Throws if the file cannot be mapped.
std::span<uint8_t> map_file_for_writing(const Path& path);
// Windows does not remove a file while it is mapped.
void unmap_file(std::span<uint8_t> bytes);

}  // namespace vkr::os
