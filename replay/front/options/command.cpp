#include "replay/front/options/command.h"

#include <algorithm>

namespace vkr::options {

// The build lists each file NAME.cpp of replay/front/options/commands/ as VKR_COMMAND(NAME).
#define VKR_COMMAND(name) Command name##_command();
#include "replay/front/options/command_list.inc"
#undef VKR_COMMAND

std::vector<Command> make_commands() {
  std::vector<Command> all;
#define VKR_COMMAND(name) all.push_back(name##_command());
#include "replay/front/options/command_list.inc"
#undef VKR_COMMAND
  std::ranges::stable_sort(all, {}, &Command::place);
  return all;
}

Option& Option::repeatable() {
  repeats = true;
  return *this;
}

Option& Option::mandatory() {
  required = true;
  return *this;
}

Option& Option::as_parameter(std::string name) {
  parameter = std::move(name);
  return *this;
}

Option& Option::as_list_parameter(std::string name) {
  list_parameter = std::move(name);
  return repeatable().as_parameter("");
}

Command::Command(Place place, std::string name, std::string summary, std::string example)
    : place(place),
      name(std::move(name)),
      summary(std::move(summary)),
      example(std::move(example)) {}

bool Command::is_common(const Option& option) const {
  return option.is_positional() || option.required ||
         std::ranges::count(common, option.long_name()) > 0;
}

Option& Command::option(ValueKind kind, std::string names, std::string value_name, std::string help,
                        std::function<void(Value)> take) {
  Option& added = options.emplace_back(Option{std::move(names), std::move(value_name),
                                              std::move(help), kind, std::move(take), group});
  added.repeats = kind == ValueKind::kAssignment;
  return added.as_parameter(lower_case(join(split(added.long_name(), "-"), "_")));
}

Option& Command::flag(std::string names, std::string help, bool& target, bool value) {
  return option(ValueKind::kFlag, std::move(names), "", std::move(help),
                [&target, value](Value) { target = value; });
}

Option& Command::text(std::string names, std::string value_name, std::string help,
                      std::string& target) {
  return option(ValueKind::kText, std::move(names), std::move(value_name), std::move(help),
                [&target](Value text) { target = text; });
}

Option& Command::path(ValueKind kind, std::string names, std::string value_name, std::string help,
                      Path& target) {
  return option(kind, std::move(names), std::move(value_name), std::move(help),
                [&target](Value text) { target = path_value(text); });
}

Option& Command::output_file(std::string names, std::string help, Path& target, std::string mark) {
  return option(
      ValueKind::kOutputPath, std::move(names), "FILE", std::move(help),
      [&target, mark = std::move(mark)](Value text) { target = output_value(text, mark); });
}

}  // namespace vkr::options
