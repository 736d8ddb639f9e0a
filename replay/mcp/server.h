#pragma once

#include "common/os/files.h"

namespace vkr::mcp {

// The Model Context Protocol on stdin and stdout, until stdin ends.
void serve(const Path& workspace);

}  // namespace vkr::mcp
