// Turns a tool's parameters into its JSON schema, and a call's arguments into a command line.
#pragma once

#include "common/os/process.h"
#include "replay/front/mcp/tools.h"

namespace vkr::mcp {

// The tool's entry in the answer to tools/list. The brief one has only the common parameters, and
// lets a call have others.
Json describe(const ServedTool& tool, bool is_brief);
// Throws, naming the argument, unless the arguments fit the tool's schema.
void expect_valid(const ServedTool& tool, const Json& arguments);
// For a tool that runs a command, and arguments that are valid.
os::Command command_line(const ServedTool& tool, const Json& arguments, const Workspace& workspace);

}  // namespace vkr::mcp
