// The tools of the MCP server, as data: their schemas, and the command lines that they stand for.
#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"
#include "common/os/process.h"

namespace vkr::mcp {

class Workspace;

struct Parameter {
  enum Kind {
    kText,
    kNumber,
    kInteger,
    kFlag,
    kTexts,
    kPath,         // In the workspace.
    kAssignments,  // An object, as NAME=VALUE for each member.
    kVariant,
    kVariants,
    kApplication,
    kEnvironment,
  };

  const char* name;
  Kind kind;
  const char* option;  // Empty for a positional argument, and null for one that the server acts on.
  const char* description;
  bool required = false;
};

struct Tool {
  const char* name;
  const char* description;
  std::vector<std::string> command;  // Empty for one that the workspace answers.
  std::vector<Parameter> parameters;
  bool read_only = false;
};

const std::vector<Tool>& tools();
// An entry of tools/list.
Json describe(const Tool& tool);
// Throws, naming the argument, unless they fit the schema.
void expect_valid(const Tool& tool, const Json& arguments);
os::Command command_line(const Tool& tool, const Json& arguments, const Workspace& workspace);

const std::vector<Parameter>& variant_parameters();

}  // namespace vkr::mcp
