#include "common/format/pack.h"
#include "common/os/signals.h"
#include "replay/cli/command.h"

namespace vkr::cli {
namespace {

ExitStatus fail(const Invocation& invocation, ExitStatus status, const char* message) noexcept {
  try {
    print_error(invocation, {{{"error", error_json(status, message)}}});
  } catch (const std::exception&) {
    // There is nowhere left to say it.
  }
  return status;
}

ExitStatus execute(int argc, char** argv) noexcept {
  Invocation invocation;
  try {
    std::vector<Command> commands;
    for (const auto make :
         {profile_command, diff_command,       capture_command,  info_command,     run_command,
          check_command,   stats_command,      source_command,   compare_command,  tune_command,
          try_command,     history_command,    branches_command, sanitize_command, pgo_command,
          report_command,  trim_command,       pack_command,     unpack_command,   mcp_command,
          doctor_command,  compile_job_command})
      commands.push_back(make());
    for (const auto make : {man_page_command, completion_command})
      commands.push_back(make(commands));
    const Command* command = parse(commands, {argv + 1, argv + argc}, invocation);
    if (command == nullptr) return kFine;
    const Result result = command->execute(invocation);
    if (command->text) print_result(*command, invocation, result);
    return result.status;
  } catch (const Error& error) {
    return fail(invocation, error.status(), error.what());
  } catch (const std::exception& error) {
    return fail(invocation, kCouldNot, error.what());
  }
}

}  // namespace
}  // namespace vkr::cli

int main(int argc, char** argv) {
  vkr::os::catch_signals();
  const int status = vkr::cli::execute(argc, argv);
  vkr::close_packs();
  vkr::os::exit_if_interrupted();
  return status;
}
