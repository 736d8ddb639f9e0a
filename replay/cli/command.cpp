#include "replay/cli/command.h"

#include "common/os/console.h"

namespace vkr::cli {
namespace {

void print_json(const Invocation& invocation, const Json& result) {
  Json json = {{"schema", 1}, {"result_of", invocation.command}};
  json.update(result);
  os::write_stdout(json_text(json));
}

}  // namespace

Option& Command::option(std::string names, std::string value_name, std::string help,
                        std::function<void(Value)> take) {
  options.push_back({std::move(names), std::move(value_name), std::move(help), std::move(take),
                     false, false, group});
  return options.back();
}

void Command::flag(std::string names, std::string help, bool& target, bool value) {
  option(std::move(names), "", std::move(help), [&target, value](Value) { target = value; });
}

void print_result(const Command& command, const Invocation& invocation, Result result) {
  name_packs(result.json);
  if (result.json.contains("error"))
    print_error(invocation, result);
  else if (invocation.json)
    print_json(invocation, result.json);
  else if (command.text_is_raw && command.text_is_raw() && !os::stdout_is_terminal())
    os::write_stdout(command.text(result.json));
  else
    print_text(command.text(result.json));
}

void print_text(const std::string& text) { os::write_stdout(printable(text)); }

void print_progress(const std::string& line) {
  os::write_stderr(strf("vkreplay: {}\n", printable(line)));
}

void print_error(const Invocation& invocation, Result result) {
  name_packs(result.json);
  print_progress(result.json["error"]["message"]);
  if (invocation.json) print_json(invocation, result.json);
}

}  // namespace vkr::cli
