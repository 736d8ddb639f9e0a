#include "replay/front/mcp/arguments.h"

#include <algorithm>

#include "common/json/json.h"
#include "replay/front/mcp/workspace.h"
#include "replay/inspect/values/buffer_source.h"

namespace vkr::mcp {
namespace {

using options::ValueKind;
using Role = Parameter::Role;

Json object_schema(const std::vector<Parameter>& parameters, bool is_brief);

Json value_schema(ValueKind kind) {
  switch (kind) {
    case ValueKind::kFlag:
      return {{"type", "boolean"}};
    case ValueKind::kInteger:
      return {{"type", "integer"}, {"minimum", 0}};
    case ValueKind::kNumber:
      return {{"type", "number"}};
    case ValueKind::kAssignment:
    case ValueKind::kFileAssignment:
      return {
          {"type", "object"},
          {"additionalProperties",
           {{"anyOf",
             Json::array({{{"type", "string"}}, {{"type", "number"}}, {{"type", "boolean"}}})}}}};
    case ValueKind::kText:
    case ValueKind::kInputPath:
    case ValueKind::kOutputPath:
      break;
  }
  return {{"type", "string"}};
}

Json schema_of(const Parameter& parameter, bool is_brief) {
  switch (parameter.role) {
    case Role::kList:
    case Role::kApplication:
      return {{"type", "array"}, {"items", value_schema(parameter.kind)}};
    case Role::kVariant:
      return object_schema(parameter.members, is_brief);
    case Role::kVariants:
      return {{"type", "array"}, {"items", object_schema(parameter.members, is_brief)}};
    case Role::kEnvironment:
      return value_schema(ValueKind::kAssignment);
    case Role::kArguments:
      return {{"type", "object"}};
    case Role::kValue:
      break;
  }
  return value_schema(parameter.kind);
}

Json object_schema(const std::vector<Parameter>& parameters, bool is_brief) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  if (!is_brief) schema["additionalProperties"] = false;
  for (const Parameter& parameter : parameters) {
    if (is_brief && !parameter.is_common) continue;
    (schema["properties"][parameter.name] = schema_of(parameter, is_brief))["description"] =
        parameter.description;
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return schema;
}

bool has_type(const Json& value, const Json& schema) {
  if (schema.contains("anyOf"))
    return std::ranges::any_of(schema["anyOf"],
                               [&](const Json& one) { return has_type(value, one); });
  return schema["type"] == "integer" ? value.is_number_unsigned()
                                     : schema["type"] == value.type_name();
}

void expect_fits(const Json& value, const Json& schema, const std::string& name) {
  if (!has_type(value, schema))
    throw Error::bad_input("{} must be of the type {}", name,
                           schema.value("type", "string, number or boolean"));
  if (value.is_string() && value.get<std::string>().find('\0') != std::string::npos)
    throw Error::bad_input("{} has a null character", name);
  if (value.is_array())
    for (const Json& item : value) expect_fits(item, schema["items"], "each of " + name);
  if (!value.is_object() || !schema.contains("additionalProperties")) return;
  for (const std::string key : schema.value("required", Json::array()))
    if (!value.contains(key)) throw Error::bad_input("{} is missing", key);
  const Json known = schema.value("properties", Json::object());
  for (const auto& member : value.items()) {
    if (!known.contains(member.key()) && schema["additionalProperties"] == false) {
      std::vector<std::string> names;
      for (const auto& other : known.items()) names.push_back(other.key());
      throw Error::bad_input("{} is not known; {} may have: {}", member.key(), name,
                             join(names, ", "));
    }
    expect_fits(member.value(), known.value(member.key(), schema["additionalProperties"]),
                member.key());
  }
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// A value is always joined to its option, so that no value can be taken for an option itself.
void add_option(const Parameter& parameter, const Json& value, const Workspace& workspace,
                std::vector<std::string>& words) {
  const std::string option = parameter.option->is_positional() ? "" : parameter.option->long_name();
  const auto add = [&](const std::string& text) {
    if (text.empty()) throw Error::bad_input("{} is empty", parameter.name);
    words.push_back(option + (option.starts_with("--") ? "=" : "") + text);
  };
  if (parameter.kind == ValueKind::kFlag) {
    if (value == true) words.push_back(option);
  } else if (parameter.kind == ValueKind::kInputPath || parameter.kind == ValueKind::kOutputPath) {
    const std::string path = workspace.relative(value).string();
    add(path.starts_with('-') ? "./" + path : path);
  } else if (parameter.kind == ValueKind::kFileAssignment) {
    for (const auto& member : value.items()) {
      const std::string source = text_of(member.value());
      const std::optional<size_t> at = path_position(source);
      add(member.key() + "=" +
          (at ? source.substr(0, *at) + workspace.relative(source.substr(*at)).string() : source));
    }
  } else if (parameter.kind == ValueKind::kAssignment) {
    for (const auto& member : value.items()) add(member.key() + "=" + text_of(member.value()));
  } else {
    add(text_of(value));
  }
}

void add_arguments(const std::vector<Parameter>& parameters, const Json& arguments,
                   const Workspace& workspace, os::Command& command) {
  std::vector<std::string>& words = command.arguments;
  for (const Parameter& parameter : parameters) {
    if (!arguments.contains(parameter.name)) continue;
    const Json& value = arguments.at(parameter.name);
    switch (parameter.role) {
      case Role::kValue:
        if (parameter.option != nullptr) add_option(parameter, value, workspace, words);
        break;
      case Role::kList:
        for (const Json& item : value) add_option(parameter, item, workspace, words);
        break;
      case Role::kVariant:
        add_arguments(parameter.members, value, workspace, command);
        break;
      case Role::kVariants:
        for (size_t i = 0; i < value.size(); ++i) {
          if (i > 0) words.emplace_back("--vs");
          const size_t before = words.size();
          add_arguments(parameter.members, value[i], workspace, command);
          if (words.size() == before) throw Error::bad_input("variant {} changes nothing", i + 1);
        }
        break;
      case Role::kEnvironment:
        for (const auto& member : value.items())
          command.environment[member.key()] = text_of(member.value());
        break;
      case Role::kApplication:
        // Its words must come last, so command_line() adds them.
      case Role::kArguments:
        break;
    }
  }
}

}  // namespace

Json describe(const ServedTool& tool, bool is_brief) {
  return {{"name", tool.about.name},
          {"description", tool.about.description},
          {"inputSchema", object_schema(tool.parameters, is_brief)},
          {"annotations", {{"readOnlyHint", tool.about.read_only}}}};
}

void expect_valid(const ServedTool& tool, const Json& arguments) {
  expect_fits(arguments, object_schema(tool.parameters, false), "the arguments");
}

os::Command command_line(const ServedTool& tool, const Json& arguments,
                         const Workspace& workspace) {
  os::Command command{
      {os::this_program().string(), tool.command->name, "--json"}, {}, workspace.root()};
  std::vector<std::string>& words = command.arguments;
  words.insert(words.end(), tool.about.fixed_arguments.begin(), tool.about.fixed_arguments.end());
  add_arguments(tool.parameters, arguments, workspace, command);
  if (!arguments.contains("application")) return command;
  words.emplace_back("--");
  for (const Json& word : arguments.at("application")) words.push_back(word);
  return command;
}

}  // namespace vkr::mcp
