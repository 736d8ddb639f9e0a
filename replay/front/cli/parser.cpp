#include "replay/front/cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>

namespace vkr::cli {
namespace {

using options::Command;
using options::Option;
using Declared = std::map<const CLI::Option*, const Option*>;

void declare(CLI::App& app, const Command& command, Declared& declared) {
  CLI::App* sub = app.add_subcommand(command.name, command.summary);
  if (command.summary.empty()) sub->group("");
  sub->footer("Example:\n  " + command.example);
  sub->add_flag("--json")->description("Print one JSON object, and nothing else, to stdout");
  for (const Option& option : command.options) {
    const bool positional = option.is_positional();
    CLI::Option* added = nullptr;
    if (option.kind == options::ValueKind::kFlag) {
      added = sub->add_flag(option.names)->disable_flag_override();
    } else {
      added = sub->add_option(option.names)->type_name(option.value_name);
      if (option.repeats) added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
      if (option.repeats && positional)
        added->expected(option.required ? 1 : 0, -1)->allow_extra_args();
    }
    declared[added->description(option.help)->required(option.required)->group(option.group)] =
        &option;
  }
}

// Variants depend on the order of their options. CLI11 stores the values by option, and the order
// of the options separately.
void take_in_order(const CLI::App& sub, const Declared& declared) {
  std::map<const CLI::Option*, size_t> taken;
  for (const CLI::Option* parsed : sub.parse_order()) {
    const auto found = declared.find(parsed);
    if (found == declared.end() || taken[parsed] >= parsed->results().size()) continue;
    try {
      found->second->take(parsed->results()[taken[parsed]++]);
    } catch (const Error& error) {
      throw Error(error.status(), strf("{}: {}", parsed->get_name(), error.what()));
    }
  }
}

// `vkreplay DIR` means `vkreplay run DIR`.
void supply_default_command(const std::vector<Command>& commands,
                            std::vector<std::string>& arguments) {
  const auto is_command = [&](const std::string& word) {
    return std::ranges::find(commands, word, &Command::name) != commands.end();
  };
  if (arguments.size() > 1 && arguments[0] == "--json" && is_command(arguments[1]))
    std::swap(arguments[0], arguments[1]);
  const std::string first = arguments[0];
  if (is_command(first) || first == "-h" || first == "--help" || first == "--version") return;
  std::error_code ignored;
  if (!first.starts_with('-') && first.find('/') == std::string::npos &&
      !fs::exists(first, ignored))
    throw Error::bad_input("{} is neither a command nor a capture; see vkreplay --help", first);
  arguments.insert(arguments.begin(), "run");
}

}  // namespace

const Command* parse(const std::vector<Command>& commands, std::vector<std::string> arguments,
                     options::Invocation& invocation) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes != arguments.end()) invocation.application.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  invocation.json = std::ranges::find(arguments, "--json") != arguments.end();

  CLI::App app("Capture one Vulkan compute dispatch; replay, check, time and tune it.", "vkreplay");
  // On Windows, CLI11 would take a path that starts with a slash for an option.
  app.allow_windows_style_options(false);
  app.set_version_flag("--version", "vkreplay " VKREPLAY_VERSION);
  app.require_subcommand(1);
  app.footer(
      "`vkreplay DIR` is short for `vkreplay run DIR`.\nExit status: 0 fine; 1 outputs differ or a "
      "limit is "
      "broken; 2 wrong call or bad input;\n3 the device, the driver or the application could not "
      "do it.");
  Declared declared;
  for (const Command& command : commands) declare(app, command, declared);
  if (arguments.empty()) throw Error::bad_input("no command is given\n\n{}", app.help());
  supply_default_command(commands, arguments);
  const auto command = std::ranges::find(commands, arguments[0], &Command::name);
  const std::string name = arguments[0];
  invocation.command = name;
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const bool lacks_dashes = command != commands.end() && !command->application_help.empty() &&
                              invocation.application.empty();
    throw Error::bad_input("{}; {}see vkreplay {} --help", error.what(),
                           lacks_dashes ? "the application's command goes after --; " : "", name);
  }
  if (command->application_help.empty() && !invocation.application.empty())
    throw Error::bad_input("{} takes nothing after --", name);
  take_in_order(*app.get_subcommand(name), declared);
  if (command->steps != nullptr) invocation.store.choose_steps(*command->steps);
  return &*command;
}

}  // namespace vkr::cli
