#include "replay/commands/pgo.h"

#include "replay/front/options/shared.h"
#include "replay/report/pgo_text.h"

namespace vkr::options {

Command pgo_command() {
  constexpr const char* kSpirvMagic = "\x03\x02\x23\x07";
  Command command({Job::kOneShader, 9}, "pgo",
                  "Try the compiler hints that the branch profile suggests",
                  "vkreplay pgo matvec -o best.spv");
  auto& request = command.make<commands::PgoRequest>();
  request.comparison.replay.isolation.timeout_s = AnalysisOptions::kDefaultTimeoutS;
  add_capture_argument(command, request.path);
  add_steps_option(command);
  command.output_file("-o,--output",
                      "The file for the best SPIR-V (default: pgo.spv in the capture)",
                      request.output, kSpirvMagic);
  command.integer("--max-candidates", "Try so many hints, the most executed first (default 12)",
                  request.max_candidates, 1, 1000);
  add_no_source_option(command, request.use_source);
  add_comparison_options(command, request.comparison);
  add_allow_suspect_option(command, request.allow_suspect);
  command.common = {"--output", "--nmse"};
  command.tools = {{.name = "pgo",
                    .description =
                        "Tries compiler hints, such as unrolling and flattening, that the shader's "
                        "branch profile suggests. Gives the `winner` or null."}};
  command.execute = [&](Invocation& call) {
    return call.print(commands::pgo(request, call.store), report::pgo_text);
  };
  return command;
}

}  // namespace vkr::options
