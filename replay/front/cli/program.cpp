#include "replay/front/cli/program.h"

#include "common/os/console.h"
#include "common/os/home.h"
#include "common/os/program_name.h"
#include "replay/front/cli/manual.h"
#include "replay/front/cli/parser.h"
#include "replay/front/mcp/server.h"
#include "replay/model/private_text.h"

namespace vkr::cli {
namespace {

using options::Command;
using options::Invocation;

Command mcp_command(const std::vector<Command>& table) {
  Command command({options::Job::kSetup, 2}, "mcp",
                  "Serve these commands to a coding agent, by the Model Context Protocol on stdio",
                  "vkreplay mcp --workspace captures");
  Path& workspace = command.make<Path>() = ".";
  command.path(options::ValueKind::kText, "--workspace", "DIR",
               "The only folder in which the server writes and deletes (default: the current one)",
               workspace);
  bool& lists_all = command.make<bool>();
  command.flag("--all-tools", "List every tool and parameter, and not only the common ones",
               lists_all);
  command.common = {"--workspace", "--all-tools"};
  command.execute = [&](Invocation&) {
    mcp::serve(table, workspace, lists_all);
    return kFine;
  };
  return command;
}

Command printing_command(const char* name, const std::vector<Command>& table,
                         std::string (*text_of)(const std::vector<Command>&)) {
  Command command({options::Job::kSetup, 3}, name);
  command.execute = [&table, text_of](Invocation&) {
    os::write_stdout(text_of(table));
    return kFine;
  };
  return command;
}

ExitStatus report_failure(const Invocation& invocation, ExitStatus status,
                          const char* message) noexcept {
  try {
    Failure failure{status, invocation.store.with_pack_names(message)};
    Failure shared{status, shareable_text(failure.message)};
    if (const std::vector<std::string>& application = invocation.application; !application.empty())
      shared.message = replace_all(shared.message, " " + os::without_home(application[0]) + ":",
                                   " " + os::program_name(application) + ":");
    invocation.print_failure(failure, [&](Fields& f) { f.key("error", shared); });
  } catch (const std::exception&) {
    // There is nowhere left to report it.
  }
  return status;
}

}  // namespace

ExitStatus run_program(const std::vector<std::string>& arguments) noexcept {
  Invocation invocation;
  try {
    std::vector<Command> table = options::make_commands();
    // These three are made from the table itself.
    table.push_back(mcp_command(table));
    table.push_back(printing_command("man-page", table, man_page));
    table.push_back(printing_command("bash-completion", table, bash_completion));
    const Command* command = parse(table, {arguments.begin() + 1, arguments.end()}, invocation);
    return command != nullptr ? command->execute(invocation) : kFine;
  } catch (const Error& error) {
    return report_failure(invocation, error.status(), error.what());
  } catch (const std::exception& error) {
    return report_failure(invocation, kCouldNot, error.what());
  }
}

}  // namespace vkr::cli
