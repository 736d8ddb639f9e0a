#include "replay/options/command.h"
#include "replay/stats/compile_job.h"

namespace vkr::options {

Command internal_compile_command() {
  Command command(Topic::kSetup, kCompileJobCommand);
  auto& job = command.make<Path>();
  command.path(ValueKind::kInputPath, "JOB", "", "", job).mandatory();
  command.execute = [&](Invocation& call) {
    return call.print(do_compile_job(job),
                      [](const CompileJobResult& result) { return to_json(result); });
  };
  return command;
}

}  // namespace vkr::options
