#include "replay/mcp/tools.h"

namespace vkr::mcp {
namespace {

using Parameters = std::vector<Parameter>;
using enum Parameter::Kind;

Parameters operator+(Parameters first, const Parameters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// clang-format off
std::vector<Tool> make_tools() {
  const Parameters capture{
      {"capture", kPath, "", "A capture, or a set of them: its folder in the workspace", true}};
  const Parameters environment{
      {"environment", kEnvironment, nullptr, "Variables to set, such as VK_DRIVER_FILES"}};
  const Parameters device = environment + Parameters{
      {"device", kText, "--device", "An index or a part of a name. Default: that of the capture"},
      {"driver", kText, "--driver", "A driver's ICD manifest, to use alone"}};
  const Parameters application{
      {"application", kApplication, nullptr,
       "The program and its arguments. It starts in the workspace, with no shell", true}};
  const Parameters tolerance{
      {"nmse", kNumber, "--nmse",
       "Allowed normalised mean squared error. Outputs must be bit-exact unless a tolerance is "
       "given; 1e-7 suits float sums in another order"},
      {"atol", kNumber, "--atol", "Allowed absolute error of each element"},
      {"rtol", kNumber, "--rtol", "Allowed relative error of each element"},
      {"ulps", kInteger, "--ulps", "Allowed error of each element, in representable values"}};
  const Parameters timing = tolerance + device + Parameters{
      {"budget_s", kNumber, "--budget", "The longest time to sample for"},
      {"iterations", kInteger, "--iterations", "A fixed number of samples, in place of a budget"}};
  const Parameters variant{
      {"variant", kVariant, nullptr, "What to run in place of the captured shader"}};
  const Parameters selector{
      {"name", kText, "--name", "A glob for the pipeline's debug name, or a label around it"},
      {"shader", kText, "--shader", "A prefix of the shader's hash"}};
  const Parameters targets{
      {"targets", kTexts, "--target",
       "AMD GPUs to compile for with RADV, which need not be here: navi21, gfx1201. Default: the "
       "device that is here"}};
  const Parameter file{"file", kText, nullptr, "Its path in the capture's source/ folder", true};

  return {
      {"profile",
       "Start here. Runs a Vulkan application and ranks its compute dispatches by GPU time. A row's "
       "shader, groups and occurrence select it for `capture`.",
       {"profile"},
       application + environment + Parameters{
           {"output", kPath, "--output", "A file for the whole profile"},
           {"split", kText, "--split", "Tell shapes apart by: push, sizes, or push,sizes"},
           {"light", kFlag, "--light", "Add no barriers: less exact, and barely slows it"}}},
      {"capture",
       "Runs an application, saves a dispatch with its inputs and outputs, and proves that it replays. "
       "`top` is the usual choice: it saves the costliest shapes as a set. Next: `recover_source`.",
       {"capture"},
       application + selector + device + Parameters{
           {"output", kPath, "--output", "A new folder for the capture or the set", true},
           {"top", kInteger, "--top", "Save a set of so many of the costliest shapes"},
           {"each", kFlag, "--each", "Save a set with every distinct pipeline and grid"},
           {"groups", kText, "--groups", "The workgroup counts, as X,Y,Z"},
           {"occurrence", kInteger, "--occurrence", "Which match, from 0"},
           {"stop", kFlag, "--stop", "End the application once the capture is whole"},
           {"no_trim", kFlag, "--no-trim", "Keep memory that the dispatch does not touch"},
           {"force", kFlag, "--force", "Replace a capture that is there, with its edits"}}},
      {"list_captures", "Lists the captures in the workspace, also those in sets, and its packs.", {}, {}, true},
      {"open_capture",
       "Shows a capture's bindings, constants, grid, device and time in the application.",
       {"info"}, capture, true},
      {"recover_source",
       "Puts editable source in the capture, and proves that it compiles to the captured shader. With "
       "no option it takes embedded source, else decompiled GLSL, else SPIR-V assembly. Next: "
       "`read_source` and `edit_source`.",
       {"source"},
       capture + device + Parameters{
           {"build", kText, "--build", "The build folder of ggml or llama.cpp"},
           {"file", kText, "--file", "The shader's source file, which is only read"},
           {"flags", kText, "--flags", "The compiler's options for `file`"},
           {"force", kFlag, "--force", "Discard edits that are there"}}},
      {"read_source",
       "Reads one of a capture's editable files. Without `file` it lists them.",
       {},
       capture + Parameters{
           {"file", kText, nullptr, file.description},
           {"first_line", kInteger, nullptr, "From 1. A long file gives `next_line` to go on from"}},
       true},
      {"edit_source",
       "Changes one of a capture's editable files, never the project's own. Next: `compare`.",
       {},
       capture + Parameters{
           file,
           {"old_text", kText, nullptr,
            "Text that is in the file exactly once. Without it the whole file is written"},
           {"new_text", kText, nullptr, "What takes its place", true}}},
      {"get_patch", "Gives the edits as a patch for `git apply` in the project's tree.",
       {"source", "--patch"}, capture, true},
      {"run", "Replays a capture, checks its output and times it.",
       {"run"}, capture + selector + variant + timing, true},
      {"compare",
       "Checks variants against the application's output, and times the right ones against the "
       "captured shader. Each gets check.verdict, time_ratio (below 1 is faster) and a verdict: "
       "faster, slower, same or unsure. `findings` are rules of Vulkan that it breaks. Confirm a win "
       "with `try`.",
       {"compare"},
       capture + selector + timing + Parameters{
           {"variants", kVariants, nullptr, "Default: the edited source"}}},
      {"tune",
       "Searches constants and macros, checks each candidate, and gives the `winner` or null. Values "
       "are a list (1,2,4), a range (1..8, 32..256:32, 32..256:*2) or a formula ({2*ROWS}).",
       {"tune"},
       capture + selector + timing + Parameters{
           {"spec", kAssignments, "--spec", "Values for specialization constants, by id or name"},
           {"defines", kAssignments, "-D", "Values for macros of the editable source"},
           {"subgroup_size", kText, "--subgroup-size", "Values for the required subgroup size"},
           {"where", kTexts, "--where", "Formulas that a candidate must meet"},
           {"groups", kText, "--groups",
            "Formulas for the grid, if it depends on them: ceil(4096/ROWS). They know constants by "
            "name or as spec0, spec1, and groups_x"},
           {"edited", kFlag, "--edited", "Start from the edited source"},
           {"max_candidates", kInteger, "--max-candidates", "Search, above so many (default 200)"}}},
      {"statistics",
       "Gives the driver's registers, shared memory, spills and instruction mix for the captured "
       "shader and for variants.",
       {"stats"},
       capture + selector + targets + device + Parameters{{"variants", kVariants, nullptr, "Default: none"}},
       true},
      {"isa", "Gives the driver's disassembly, a page at a time. NVIDIA's driver has none.",
       {"stats"},
       capture + selector + variant + targets + device + Parameters{
           {"page", kInteger, nullptr, "From 1; the result says how many there are"}},
       true},
      {"branches",
       "Counts how invocations go at each branch and loop, where subgroups split, and how hot each "
       "line of source is.",
       {"branches"}, capture + selector + variant + tolerance + device, true},
      {"sanitize",
       "Finds indices and accesses out of bounds, misaligned matrices and broken limits: what is "
       "right on this driver and may be wrong on another.",
       {"sanitize"}, capture + selector + variant + tolerance + device, true},
      {"try",
       "Runs the application with a variant swapped in, with no rebuild, in turn with the original. "
       "Gives the change in `gpu_time` and `wall_time`: the last word on whether an edit helps.",
       {"try"},
       capture + application + selector + timing + Parameters{
           {"variant", kVariant, nullptr, "Default: the edited source"},
           {"rounds", kInteger, "--rounds", "Runs of each side (default 8; an interval takes 6)"}}},
      {"history", "Lists a capture's earlier comparisons, with the edit that each ran.",
       {"history"},
       capture + Parameters{{"show", kInteger, "--show", "The run to give in full"}}, true},
      {"delete_capture", "Deletes a capture, a set or a pack, with its edits and history.", {}, capture}};
}
// clang-format on

}  // namespace

const std::vector<Tool>& tools() {
  static const std::vector<Tool> kTools = make_tools();
  return kTools;
}

const std::vector<Parameter>& variant_parameters() {
  static const Parameters kParameters{
      {"edited", kFlag, "--edited", "The capture's source, as it is now"},
      {"glsl", kPath, "--glsl", "A GLSL file in the workspace"},
      {"spirv", kPath, "--spirv", "A SPIR-V file in the workspace"},
      {"defines", kAssignments, "-D", "Macros, by name"},
      {"spec", kAssignments, "--spec", "Specialization constants, by id or name"},
      {"push", kAssignments, "--push", "Push constants, by byte offset or name"},
      {"subgroup_size", kInteger, "--subgroup-size", "The required subgroup size"},
      {"groups", kText, "--groups", "The grid: X,Y,Z, or formulas such as groups_x/2"}};
  return kParameters;
}

}  // namespace vkr::mcp
