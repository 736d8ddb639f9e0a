// The tools of the MCP server. Most are made from the table of commands, and run a command. The
// others work on the files of the workspace.
#pragma once

#include "common/json/json_fwd.h"
#include "replay/front/options/command.h"

namespace vkr::mcp {

class Workspace;

constexpr const char* kMoreTools = "more_tools";

struct Parameter {
  enum class Role {
    kValue,        // One value of `kind`.
    kList,         // A list of such values.
    kVariant,      // An object with `members`.
    kVariants,     // A list of such objects.
    kApplication,  // The words after "--".
    kEnvironment,  // Variables to set.
    kArguments,    // Those of another tool.
  };

  std::string name;
  std::string description;
  options::ValueKind kind = options::ValueKind::kText;
  bool required = false;
  Role role = Role::kValue;
  const options::Option* option = nullptr;  // Null if the server itself acts on the parameter.
  std::vector<Parameter> members;
  bool is_common = true;
};

struct ServedTool {
  options::Tool about;
  std::vector<Parameter> parameters;
  // Exactly one of these two is set, except in `more_tools`.
  const options::Command* command = nullptr;
  Json (Workspace::*answer)(const Json& arguments) const = nullptr;
};

// The tools refer to the commands, which must outlive them.
std::vector<ServedTool> make_tools(const std::vector<options::Command>& commands);

}  // namespace vkr::mcp
