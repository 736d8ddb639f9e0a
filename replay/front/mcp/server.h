// A server for the Model Context Protocol, through which a coding agent runs the commands.
#pragma once

#include "replay/front/options/command.h"

namespace vkr::mcp {

// Serves on stdin and stdout, until stdin ends.
void serve(const std::vector<options::Command>& commands, const Path& workspace, bool lists_all);

}  // namespace vkr::mcp
