#include "replay/commands/check.h"

#include "common/os/home.h"
#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/check_junit.h"
#include "replay/report/check_text.h"

namespace vkr::options {

Command check_command() {
  Command command({Job::kSharing, 1}, "check", "Check the outputs of captures, for CI",
                  "vkreplay check captures/ --junit results.xml");
  auto& request = command.make<commands::CheckRequest>();
  auto& junit = command.make<Path>();
  command
      .option(ValueKind::kInputPath, "DIR", "", "Captures, sets or packs",
              [&](Value text) { request.paths.push_back(path_value(text)); })
      .mandatory()
      .as_list_parameter("captures");
  add_steps_option(command);
  command.output_file("--junit", "Write the results to this file, as JUnit XML", junit,
                      "<testsuite");
  command.flag(
      "--guess",
      "With --spirv FOLDER, take the likeliest file where none is certainly a capture's shader",
      request.may_guess);
  const VariantOptions& variants = add_variant_options(command, false);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay, &request.drivers);
  add_input_option(command, request.replay);
  add_tolerance_options(command, request.check);
  add_judging_options(command, request.judging);
  command.common = {"--junit", "--spirv", "--edited", "--driver", "--device", "--nmse", "--strict"};
  command.tools = {{.name = "check",
                    .description = "Checks the outputs of captures or of a variant, on one or more "
                                   "drivers. It times nothing. If `spirv` is a build's folder, "
                                   "each capture is checked with its own shader from there.",
                    .read_only = true}};
  command.execute = [&](Invocation& call) {
    request.variant = variants.single();
    if (!junit.empty()) make_folders(absolute_path(junit).parent_path());
    const CheckResult result = call.with_pack_names(commands::check(request, call.store));
    if (!junit.empty()) write_file(junit, bytes_of(os::without_home(report::check_junit(result))));
    return call.print(result, report::check_text);
  };
  return command;
}

}  // namespace vkr::options
