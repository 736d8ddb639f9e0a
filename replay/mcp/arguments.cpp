// From a tool's parameters to its schema, and from its arguments to a command line.
#include <algorithm>

#include "common/base/error.h"
#include "replay/mcp/tools.h"
#include "replay/mcp/workspace.h"

namespace vkr::mcp {
namespace {

using enum Parameter::Kind;

Json object_schema(const std::vector<Parameter>& parameters);

Json schema_of(Parameter::Kind kind) {
  const Json scalar = {
      {"anyOf", Json::array({{{"type", "string"}}, {{"type", "number"}}, {{"type", "boolean"}}})}};
  switch (kind) {
    case kNumber:
      return {{"type", "number"}};
    case kInteger:
      return {{"type", "integer"}, {"minimum", 0}};
    case kFlag:
      return {{"type", "boolean"}};
    case kTexts:
    case kApplication:
      return {{"type", "array"}, {"items", {{"type", "string"}}}};
    case kAssignments:
    case kEnvironment:
      return {{"type", "object"}, {"additionalProperties", scalar}};
    case kVariant:
      return object_schema(variant_parameters());
    case kVariants:
      return {{"type", "array"}, {"items", schema_of(kVariant)}};
    default:
      return {{"type", "string"}};
  }
}

Json object_schema(const std::vector<Parameter>& parameters) {
  Json schema = {
      {"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& parameter : parameters) {
    (schema["properties"][parameter.name] = schema_of(parameter.kind))["description"] =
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
  if (!value.is_object()) return;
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

// A value is always joined to its option, so that none can be taken for an option itself.
void add_options(const std::vector<Parameter>& parameters, const Json& arguments,
                 const Workspace& workspace, os::Command& command) {
  std::vector<std::string>& words = command.arguments;
  for (const Parameter& parameter : parameters) {
    if (!arguments.contains(parameter.name)) continue;
    const Json& value = arguments[parameter.name];
    const std::string option = parameter.option != nullptr ? parameter.option : "";
    const auto add = [&](const std::string& text) {
      if (text.empty()) throw Error::bad_input("{} is empty", parameter.name);
      words.push_back(option + (option.starts_with("--") ? "=" : "") + text);
    };
    if (parameter.kind == kVariant) add_options(variant_parameters(), value, workspace, command);
    for (size_t i = 0; parameter.kind == kVariants && i < value.size(); ++i) {
      if (i > 0) words.emplace_back("--vs");
      const size_t before = words.size();
      add_options(variant_parameters(), value[i], workspace, command);
      if (words.size() == before) throw Error::bad_input("variant {} changes nothing", i + 1);
    }
    if (parameter.kind == kEnvironment)
      for (const auto& member : value.items())
        command.environment[member.key()] = text_of(member.value());
    if (parameter.option == nullptr) continue;
    if (parameter.kind == kFlag) {
      if (value == true) words.push_back(option);
    } else if (parameter.kind == kPath) {
      const std::string path = workspace.relative(value).string();
      add(path.starts_with('-') ? "./" + path : path);
    } else if (parameter.kind == kAssignments) {
      for (const auto& member : value.items()) add(member.key() + "=" + text_of(member.value()));
    } else {
      for (const Json& item : value.is_array() ? value : Json::array({value})) add(text_of(item));
    }
  }
}

}  // namespace

Json describe(const Tool& tool) {
  return {{"name", tool.name},
          {"description", tool.description},
          {"inputSchema", object_schema(tool.parameters)},
          {"annotations", {{"readOnlyHint", tool.read_only}}}};
}

void expect_valid(const Tool& tool, const Json& arguments) {
  expect_fits(arguments, object_schema(tool.parameters), "the arguments");
}

os::Command command_line(const Tool& tool, const Json& arguments, const Workspace& workspace) {
  os::Command command{{os::this_program().string()}, {}, workspace.root()};
  std::vector<std::string>& words = command.arguments;
  words.insert(words.end(), tool.command.begin(), tool.command.end());
  words.emplace_back("--json");
  add_options(tool.parameters, arguments, workspace, command);
  if (!arguments.contains("application")) return command;
  words.emplace_back("--");
  for (const Json& word : arguments["application"]) words.push_back(word);
  return command;
}

}  // namespace vkr::mcp
