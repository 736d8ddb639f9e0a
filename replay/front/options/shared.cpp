#include "replay/front/options/shared.h"

#include <algorithm>

#include "replay/front/options/variants.h"

namespace vkr::options {
namespace {

void add_shader_option(Command& command, Selector& selector) {
  command.option(ValueKind::kText, "--shader", "HASH", "The start of the SPIR-V's hash",
                 [&](Value text) { selector.shader = parse_hash_prefix(text); });
}

double threshold_value(Value text) {
  const double share = percentage(text);
  if (share == 0 || share >= 1) throw Error::bad_input("it must be above 0 and below 100");
  return share;
}

}  // namespace

void add_capture_argument(Command& command, Path& path) {
  command.path(ValueKind::kInputPath, "DIR", "", "A capture, a set of captures, or a pack", path)
      .mandatory()
      .as_parameter("capture");
}

void add_steps_option(Command& command, const char* help) {
  command.steps = &command.make<std::optional<StepRange>>();
  command.option(ValueKind::kText, "--steps", "A[-B]", help,
                 [steps = command.steps](Value text) { *steps = parse_steps(text); });
}

void add_driver_option(Command& command, std::string& driver) {
  command.option(ValueKind::kText, "--driver", "ICD.json", "Use only the driver with this manifest",
                 [&](Value text) { driver = path_value(text); });
}

void add_light_option(Command& command, bool& light) {
  command.flag("--light",
               "Add no barriers, so that dispatches overlap as they do without the layer", light);
}

void add_no_wall_time_option(Command& command, bool& times_wall) {
  command.flag("--no-wall-time", "Leave out the runs for the wall time, which are half of all runs",
               times_wall, false);
}

void add_no_validate_option(Command& command, CheckOptions& check) {
  command.flag("--no-validate", "Skip the output check", check.enabled, false);
}

void add_no_history_option(Command& command, bool& keep_history) {
  command.flag("--no-history", "Do not keep this run in the capture's history", keep_history,
               false);
}

void add_no_source_option(Command& command, bool& use_source) {
  command.flag("--no-source", "Use the captured SPIR-V, and do not compile the source to get lines",
               use_source, false);
}

void add_hash_outputs_option(Command& command, bool& hash_outputs) {
  command.flag("--hash-outputs", "Keep only hashes of the outputs, for checking bit-exactness",
               hash_outputs);
}

void add_target_option(Command& command, std::string help, std::vector<std::string>& targets) {
  command
      .option(ValueKind::kText, "--target", "GPU", std::move(help),
              [&](Value text) {
                for (const std::string& name : split(text, ", ")) targets.push_back(name);
              })
      .as_list_parameter("targets");
}

void add_selector_options(Command& command, Selector& selector) {
  command.group = "Which dispatches";
  command.text("--name", "GLOB",
               "A glob for the name that `profile` shows, or for a debug label around the dispatch",
               selector.name);
  add_shader_option(command, selector);
  command.option(ValueKind::kText, "--groups", "X,Y,Z", "The workgroup counts, as X,Y,Z",
                 [&](Value text) { selector.groups = parse_groups(text); });
}

void add_set_options(Command& command, Selector& selector) {
  command.group = "Which captures of a set (default: those that the variant is for)";
  command.text("--name", "GLOB", "A glob for the shader's name", selector.name);
  add_shader_option(command, selector);
}

void add_skip_options(Command& command, double& skip_s, uint64_t& skip_first) {
  command.number("--skip", "SECONDS", "Leave out so many seconds after the first dispatch", skip_s);
  command.integer("--skip-first", "Leave out so many dispatches of each shape at the start",
                  skip_first);
}

void add_duration_option(Command& command, process::Lifetime& lifetime) {
  command.number("--duration", "SECONDS",
                 "End each run of the application so long after its first dispatch",
                 lifetime.duration_s, positive_number);
}

void add_window_options(Command& command, measure::Window& window) {
  command.group = "Which part of the run is timed";
  add_skip_options(command, window.skip_s, window.skip_first);
  command.number("--last", "SECONDS", "Keep only so many seconds before the last dispatch",
                 window.last_s, positive_number);
}

void add_replay_options(Command& command, ReplayOptions& options,
                        std::vector<std::string>* drivers) {
  command.group = "Replay";
  command.text("--device", "DEVICE",
               "A device's index, or part of its name (default: the capture's device)",
               options.device);
  if (drivers == nullptr)
    add_driver_option(command, options.isolation.driver);
  else
    command
        .option(ValueKind::kText, "--driver", "ICD.json",
                "Use the driver with this manifest; several may be given",
                [drivers](Value text) {
                  if (std::ranges::count(*drivers, text) == 0) drivers->push_back(path_value(text));
                })
        .as_list_parameter("drivers")
        .as_parameter("driver");
  command.choice("--memory", "WHERE",
                 "The kind of memory: auto (default), app, device, gtt, or host (imported)",
                 options.memory);
  command.choice("--queue", "KIND",
                 "The kind of queue: auto (default, as in the application), graphics, or compute",
                 options.queue);
  command.option(ValueKind::kText, "--compiler", "PROGRAM", "The glslc or glslangValidator to use",
                 [&](Value text) { options.compiler = path_value(text); });
  command.number("--timeout", "SECONDS",
                 strf("Seconds after which a compile or a dispatch counts as hung (default {})",
                      options.isolation.timeout_s),
                 options.isolation.timeout_s, positive_number);
}

void add_input_option(Command& command, ReplayOptions& options) {
  command.text("--input", "ID",
               "Run on the derived input that a finding names, and expect the captured shader's "
               "output on it",
               options.input);
}

void add_tolerance_options(Command& command, CheckOptions& options) {
  command.group = "Tolerance (default: bit-exact)";
  measure::Tolerance& tolerance = options.tolerance;
  command.number("--atol", "X", "The allowed absolute error of each element", tolerance.absolute);
  command.number("--rtol", "X", "The allowed relative error of each element, added to the absolute",
                 tolerance.relative);
  command.integer("--ulps", "The allowed error of each element, in units in the last place",
                  tolerance.ulps, 0, UINT64_MAX);
  command.number("--nmse", "X",
                 "The allowed normalised mean squared error of a binding and of its parts. 1e-7 "
                 "suits float sums in another order",
                 tolerance.nmse);
  command
      .option(ValueKind::kText, "--type", "[BINDING=]TYPE",
              "The element type of outputs, such as f16, 2=f16 or data_d=f16 (default: from the "
              "SPIR-V)",
              [&](Value text) {
                const Assignment given =
                    text.find('=') == std::string::npos ? Assignment{"", text} : assignment(text);
                options.types[given.name] = parse_scalar_name(given.value);
              })
      .as_list_parameter("types")
      .as_parameter("type");
  command
      .option(ValueKind::kText, "--unordered", "BINDING[:ELEMENT_BYTES]",
              "Compare this output as a list whose order means nothing, such as 1 or 1:8 (default "
              "size: from the SPIR-V)",
              [&](Value text) {
                const size_t colon = text.find(':');
                if (text.empty() || colon == 0)
                  throw Error::bad_input("expected a binding, as in 1 or 1:8, but got '{}'", text);
                options.unordered[text.substr(0, colon)] =
                    colon == std::string::npos ? 0
                                               : whole_number(text.substr(colon + 1), 1, 1 << 20);
              })
      .as_list_parameter("unordered");
}

CheckOptions parse_tolerance(const std::string& line) {
  CheckOptions parsed;
  Command command({}, "");
  add_tolerance_options(command, parsed);
  const std::vector<std::string> words = split_words(line);
  for (size_t i = 0; i < words.size(); i += 2) {
    const auto option = std::ranges::find(command.options, words[i], &Option::names);
    if (option == command.options.end() || i + 1 == words.size())
      throw Error::bad_input("\"{}\" is not a tolerance", line);
    option->take(words[i + 1]);
  }
  return parsed;
}

void add_timing_options(Command& command, TimingOptions& options) {
  command.group = "Timing";
  command.integer("--iterations", "Take exactly so many samples", options.iterations, 1,
                  100'000'000);
  command
      .number("--budget", "SECONDS", "The longest time to take samples for, in seconds",
              options.budget_s, positive_number)
      .as_parameter("budget_s");
  command.choice("--mode", "MODE",
                 "sustained (default): dispatches run back to back; stateless: memory is restored "
                 "before each",
                 options.mode);
  command.choice(
      "--caches", "STATE",
      "What the GPU's caches hold: auto (default), app (as in the application), warm, or "
      "cold",
      options.caches);
  command.integer("--flush-mb",
                  "In place of --caches: read so many MiB of other memory before each dispatch",
                  options.flush_mb, 0, 4096);
}

void add_isa_options(Command& command, IsaOptions& options, bool with_diff) {
  command.group = "The driver's compiled code";
  command.option(ValueKind::kOutputPath, "--isa", "FILE", "Write the disassembly to this file",
                 [&](Value text) { options.file = output_value(text, "; ==== "); });
  command.flag("--ir", "Also give the driver's other representations, such as NIR and ACO IR",
               options.with_ir);
  if (with_diff)
    command.flag("--isa-diff", "Show how each variant's ISA differs, ignoring register numbers",
                 options.diff);
}

void add_judging_options(Command& command, JudgingOptions& options) {
  command.group = "Checks beyond the captured inputs";
  command.flag("--quick", "Check variants only on the captured inputs", options.quick);
  command.flag("--strict", "Exit with 1 if a variant is suspect, and with 3 if it is not checked",
               options.strict);
}

void add_description_option(Command& command, std::vector<Path>& files) {
  command
      .option(ValueKind::kInputPath, "--description", "FILE",
              "A file that describes the constants of your shaders; several may be given",
              [&](Value text) { files.push_back(path_value(text)); })
      .as_list_parameter("descriptions");
}

void add_no_rewrites_option(Command& command, bool& tries_rewrites) {
  command.option(ValueKind::kFlag, "--no-rewrites", "",
                 "In an automatic search, try only other constants, and keep the SPIR-V as it is",
                 [&](Value) { tries_rewrites = false; });
}

void add_allow_suspect_option(Command& command, bool& allow_suspect) {
  command.flag("--allow-suspect", "Let a suspect variant win", allow_suspect);
}

void add_comparison_options(Command& command, ComparisonOptions& options) {
  add_replay_options(command, options.replay);
  add_timing_options(command, options.timing);
  command.number("--threshold", "PERCENT",
                 "A time difference below this percentage counts as the same (default 1)",
                 options.rules.threshold, threshold_value);
  add_tolerance_options(command, options.check);
  add_judging_options(command, options.judging);
}

VariantOptions& add_analysis_options(Command& command, AnalysisRequest& request) {
  add_capture_argument(command, request.path);
  add_steps_option(command);
  add_no_source_option(command, request.use_source);
  command.flag("--overhead", "Also time the shader with and without instrumentation",
               request.overhead);
  VariantOptions& variants = add_variant_options(command, false);
  variants.add_file_argument(command);
  add_set_options(command, request.selector);
  add_replay_options(command, request.replay);
  add_tolerance_options(command, request.check);
  return variants;
}

}  // namespace vkr::options
