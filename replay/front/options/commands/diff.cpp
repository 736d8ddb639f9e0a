#include "replay/commands/diff.h"

#include "replay/front/options/command.h"
#include "replay/report/diff_text.h"

namespace vkr::options {

Command diff_command() {
  Command command({Job::kFaster, 4}, "diff", "Rank what differs between two profiles",
                  "vkreplay diff old.json new.json --threshold 3");
  auto& request = command.make<commands::DiffRequest>();
  command
      .path(ValueKind::kInputPath, "A", "", "A profile that `profile` wrote to a file", request.a)
      .mandatory();
  command.path(ValueKind::kInputPath, "B", "", "Another such profile", request.b).mandatory();
  command.number("--threshold", "PERCENT",
                 "Leave out differences below this percentage (default 5)", request.threshold,
                 percentage);
  command.integer("--count", "The most rows in each ranking (default 10)", request.count, 1);
  command.common = {"--threshold", "--count"};
  command.tools = {
      {.name = "diff",
       .description = "Compares two saved profiles, and ranks the shapes whose GPU time differs.",
       .read_only = true}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::diff(request), report::diff_text);
  };
  return command;
}

}  // namespace vkr::options
