#include "replay/front/mcp/tools.h"

#include <algorithm>

#include "replay/front/mcp/workspace.h"

namespace vkr::mcp {
namespace {

using options::ValueKind;
using Role = Parameter::Role;

void add_option_parameters(const options::Option& option, bool is_common,
                           std::vector<Parameter>& parameters) {
  for (const auto& [name, role] :
       {std::pair(option.parameter, Role::kValue), std::pair(option.list_parameter, Role::kList)})
    if (!name.empty())
      parameters.push_back(
          {name, option.help, option.kind, option.required, role, &option, {}, is_common});
}

std::vector<Parameter> parameters_of(const options::Command& command, const options::Tool& tool) {
  std::vector<Parameter> all;
  Parameter variant{"variant", "What to run in place of the captured shader"};
  variant.role = Role::kVariant;
  if (tool.several_variants)
    variant = {
        .name = "variants", .description = "The variants to compare", .role = Role::kVariants};
  for (const options::Option& option : command.options)
    if (!tool.read_only || option.kind != ValueKind::kOutputPath)
      add_option_parameters(option, command.is_common(option) || !tool.only.empty(),
                            option.describes_variant ? variant.members : all);
  if (!variant.members.empty()) all.push_back(variant);
  if (!command.application_help.empty())
    all.push_back({.name = "application",
                   .description = command.application_help,
                   .role = Role::kApplication});
  all.push_back({.name = "environment",
                 .description = "Environment variables to set, such as VK_DRIVER_FILES",
                 .role = Role::kEnvironment,
                 .is_common = !command.application_help.empty()});
  if (tool.answer == options::Tool::Answer::kIsaPages ||
      tool.answer == options::Tool::Answer::kPatchPages)
    all.push_back({"page", "From 1; the result says how many there are", ValueKind::kInteger});

  std::erase_if(all, [&](const Parameter& parameter) {
    return !tool.only.empty() && std::ranges::count(tool.only, parameter.name) == 0;
  });
  for (Parameter& parameter : all)
    if (std::ranges::count(tool.required, parameter.name) > 0) parameter.required = true;
  return all;
}

std::vector<ServedTool> workspace_tools() {
  const Parameter capture{"capture", "A capture or a set: its folder in the workspace",
                          ValueKind::kInputPath, true};
  const std::string file = "The file's path in the capture's source/ folder";
  return {{.about = {"list_captures",
                     "Lists the captures in the workspace, also those in sets, and its packs.",
                     true, true},
           .answer = &Workspace::list_captures},
          {.about = {"read_source",
                     "Reads one of a capture's editable files. Without `file` it lists them.", true,
                     true},
           .parameters = {capture,
                          {"file", file},
                          {"first_line", "From 1. For a long file, the result has `next_line`",
                           ValueKind::kInteger}},
           .answer = &Workspace::read_source},
          {.about = {"edit_source",
                     "Changes one of a capture's editable files, never the project's own. Next: "
                     "`compare`.",
                     false, true},
           .parameters =
               {capture,
                {"file", file, ValueKind::kText, true},
                {"old_text",
                 "Text that is in the file exactly once. Without it, the whole file is written"},
                {"new_text", "What takes its place", ValueKind::kText, true}},
           .answer = &Workspace::edit_source},
          {.about = {"delete_capture",
                     "Deletes a capture, a set or a pack, with its edits and history."},
           .parameters = {capture},
           .answer = &Workspace::delete_capture}};
}

ServedTool more_tools(const std::vector<ServedTool>& others) {
  std::vector<std::string> unlisted;
  for (const ServedTool& tool : others)
    if (!tool.about.is_listed) unlisted.push_back(tool.about.name);
  return {
      .about = {.name = kMoreTools,
                .description = strf(
                    "Describes and calls the tools that are not listed: {}. With `name` alone it "
                    "gives all parameters of any tool, since the listed ones show only their "
                    "common ones.",
                    join(unlisted, ", ")),
                .is_listed = true},
      .parameters = {{"name", "A tool. Without it, each unlisted tool is described briefly"},
                     {.name = "arguments",
                      .description = "Call that tool with these arguments",
                      .role = Role::kArguments}}};
}

}  // namespace

std::vector<ServedTool> make_tools(const std::vector<options::Command>& commands) {
  std::vector<ServedTool> tools;
  for (const options::Command& command : commands)
    for (const options::Tool& tool : command.tools)
      tools.push_back({tool, parameters_of(command, tool), &command});
  for (ServedTool& tool : workspace_tools()) tools.push_back(std::move(tool));
  tools.push_back(more_tools(tools));
  return tools;
}

}  // namespace vkr::mcp
