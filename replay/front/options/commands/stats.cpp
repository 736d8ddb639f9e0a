#include "replay/commands/stats.h"

#include "replay/front/options/shared.h"
#include "replay/front/options/variants.h"
#include "replay/report/stats_text.h"

namespace vkr::options {

Command stats_command() {
  Command command({Job::kOneShader, 7}, "stats",
                  "Show the driver's statistics and ISA, also for AMD GPUs that are not here",
                  "vkreplay stats matmul --edited --target navi21 --target gfx1151 --isa-diff");
  auto& request = command.make<StatsRequest>();
  auto& lists = command.make<bool>();
  command
      .path(ValueKind::kInputPath, "DIR", "",
            "A capture, a set, a .spv file or a folder of .spv files", request.path)
      .as_parameter("capture");
  add_steps_option(command);
  add_target_option(command,
                    "Compile with RADV for this AMD GPU, such as navi21 or gfx1201, which need not "
                    "be here; several may be given",
                    request.targets);
  command.flag("--list", "List the targets that work with each driver", lists).terminal_only();
  add_isa_options(command, request.isa, true);
  command.group = "Limits (exit status 1)";
  command.path(ValueKind::kInputPath, "--baseline", "PATH",
               "Compare with the file of an earlier `stats --json`, or with other shaders",
               request.baseline);
  command.integer("--max-vgprs", "Allow at most so many VGPRs", request.limits.vgprs);
  command.integer("--max-spills", "Allow at most so many spilled registers", request.limits.spills);
  command.integer("--max-vgpr-gain", "Allow at most so many VGPRs more than before",
                  request.limits.vgpr_gain);
  command.flag("--no-new-spills", "Allow no spills in a shader that had none",
               request.limits.no_new_spills);
  const VariantOptions& variants = add_variant_options(command, true);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay, &request.drivers);
  command.common = {"--target", "--list", "--edited", "--isa", "--isa-diff", "--baseline"};
  command.tools = {
      {.name = "statistics",
       .description = "Gives the driver's registers, shared memory, spills and instruction mix for "
                      "the captured shader and for variants.",
       .read_only = true,
       .is_listed = true,
       .several_variants = true,
       .required = {"capture"}},
      {.name = "isa",
       .description = "Gives the driver's disassembly, a page at a time. NVIDIA's driver has none.",
       .read_only = true,
       .required = {"capture"},
       .answer = Tool::Answer::kIsaPages},
      {.name = "list_targets",
       .description = "Lists the AMD GPUs that `statistics` and `isa` can compile for.",
       .read_only = true,
       .fixed_arguments = {"--list"},
       .only = {"driver", "drivers", "environment"}}};
  command.execute = [&](Invocation& call) {
    if (lists) return call.print(commands::list_targets(request), report::target_list_text);
    request.variants = variants.all();
    return call.print(commands::stats(request, call.store), report::stats_text);
  };
  return command;
}

}  // namespace vkr::options
