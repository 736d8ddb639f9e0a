#include "replay/front/cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "common/os/console.h"
#include "replay/front/cli/overview.h"

namespace vkr::cli {
namespace {

using options::Command;
using options::Option;
using Declared = std::map<const CLI::Option*, const Option*>;

class CommandHelp : public CLI::Formatter {
 public:
  explicit CommandHelp(const Command& command) : command_(command) {}

  std::string make_description(const CLI::App* /*app*/) const override {
    return strf("{}\n\nExample:\n  {}\n\n", command_.summary, command_.example);
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    const std::string usage(trim(Formatter::make_usage(app, std::move(name))));
    if (command_.application_help.empty()) return usage + "\n";
    const bool is_needed = std::ranges::count(command_.tools.at(0).required, "application") > 0;
    return usage + (is_needed ? " -- APPLICATION [ARGUMENT...]\n" : " [-- COMMAND...]\n");
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    constexpr size_t kWidth = 70;
    std::vector<std::string> lines;
    for (const std::string& word : split(option->get_description(), " "))
      if (lines.empty() || lines.back().size() + word.size() >= kWidth)
        lines.push_back(word);
      else
        lines.back() += " " + word;
    return join(lines, "\n");
  }

 private:
  const Command& command_;
};

// CLI11 leaves an option out of the help if it has no group. Its errors then lack the name too.
void declare(CLI::App& app, const Command& command, bool shows_all, Declared& declared) {
  CLI::App* sub = app.add_subcommand(command.name);
  sub->formatter(std::make_shared<CommandHelp>(command));
  sub->set_help_flag("-h,--help", "Show the common options");
  sub->add_flag("--help-all")->description("Show all options");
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
    added->description(option.help)->required(option.required);
    declared[added->group(shows_all || command.is_common(option) ? option.group : "")] = &option;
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
  if (is_command(first) || first == "--version") return;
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

  if (arguments.empty()) throw Error::bad_input("no command is given\n\n{}", overview(commands));
  const auto has = [&](const char* word) { return std::ranges::count(arguments, word) > 0; };
  const bool shows_all = has("--help-all") || !(has("--help") || has("-h"));
  std::ranges::replace(arguments, std::string("--help-all"), std::string("--help"));

  CLI::App app("", "vkreplay");
  // On Windows, CLI11 would take a path that starts with a slash for an option.
  app.allow_windows_style_options(false);
  app.set_version_flag("--version", "vkreplay " VKREPLAY_VERSION);
  app.require_subcommand(1);
  Declared declared;
  for (const Command& command : commands) declare(app, command, shows_all, declared);
  if (arguments[0] == "-h" || arguments[0] == "--help") {
    std::string text = overview(commands);
    for (const Command& command : commands)
      if (shows_all && !command.summary.empty())
        text += strf("\n== {} ==\n{}", command.name,
                     app.get_subcommand(command.name)->help("vkreplay"));
    os::write_stdout(text);
    return nullptr;
  }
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
