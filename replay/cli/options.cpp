#include "replay/cli/options.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace vkr::cli {
namespace {

template <typename T>
T one_of(Value text, std::initializer_list<std::pair<const char*, T>> choices) {
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (lower_case(text) == name) return value;
    names.emplace_back(name);
  }
  throw Error::bad_input("\"{}\" is none of {}", text, join(names, ", "));
}

double positive_number(Value text) {
  if (real_number(text) == 0) throw Error::bad_input("it must be above 0");
  return real_number(text);
}

}  // namespace

uint64_t whole_number(Value text, uint64_t min, uint64_t max) {
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number || *number < min || *number > max)
    throw Error::bad_input("\"{}\" is not a whole number from {} to {}", text, min, max);
  return *number;
}

double real_number(Value given) {
  const std::string_view text = trim(given);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value) ||
      value < 0)
    throw Error::bad_input("\"{}\" is not a number from 0 up, such as 2, 0.5 or 1e-6", given);
  return value;
}

Assignment assignment(Value text) {
  const size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  if (equals == std::string::npos || name.empty())
    throw Error::bad_input("\"{}\" is not NAME=VALUE", text);
  return {name, std::string(trim(text.substr(equals + 1)))};
}

Path path_value(Value text) {
  if (text.empty()) throw Error::bad_input("the path is empty");
  return text;
}

Path output_value(Value text, std::string_view mark) {
  Path path = path_value(text);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored))
    throw Error::bad_input("{} is a folder; name a file", text);
  if (path.filename() == "shader.spv" && fs::exists(path.parent_path() / "capture.json", ignored))
    throw Error::bad_input("{} is a capture's own; name another file", text);
  if (!fs::is_regular_file(path, ignored)) return path;
  const std::string start = File::open(path).read_some(1024);
  if (!start.empty() && start.find(mark) == std::string::npos)
    throw Error::bad_input(
        "{} is there, and is not what this option writes; remove it, or name another file", text);
  return path;
}

void add_capture_argument(Command& command, Path& path) {
  command
      .option("DIR", "", "A capture, or a set of them",
              [&](Value text) { path = path_value(text); })
      .required = true;
}

void add_selector_options(Command& command, Selector& selector) {
  command.group = "Which dispatches";
  command.option("--name", "GLOB",
                 "The pipeline's debug name, or a debug label around the dispatch",
                 [&](Value text) { selector.name = text; });
  command.option("--shader", "HASH", "The start of the SPIR-V's hash",
                 [&](Value text) { selector.shader = parse_hash_prefix(text); });
  command.option("--groups", "X,Y,Z", "The workgroup counts",
                 [&](Value text) { selector.groups = parse_groups(text); });
}

void add_replay_options(Command& command, ReplayOptions& options,
                        std::vector<std::string>* drivers) {
  command.group = "Replay";
  command.option("--device", "DEVICE",
                 "An index, or part of a name (default: the capture's device)",
                 [&](Value text) { options.device = text; });
  command
      .option("--driver", "ICD.json",
              drivers != nullptr ? "Use this driver; may be repeated" : "Use only this driver",
              [&options, drivers](Value text) {
                if (drivers == nullptr)
                  options.isolation.driver = path_value(text);
                else if (std::ranges::find(*drivers, text) == drivers->end())
                  drivers->push_back(path_value(text));
              })
      .repeats = drivers != nullptr;
  command.option("--memory", "WHERE", "auto (default), app, device, gtt, or host (imported)",
                 [&](Value text) {
                   options.memory = one_of<MemoryChoice>(text, {{"auto", MemoryChoice::kAuto},
                                                                {"app", MemoryChoice::kApp},
                                                                {"device", MemoryChoice::kDevice},
                                                                {"gtt", MemoryChoice::kGtt},
                                                                {"host", MemoryChoice::kHost}});
                 });
  command.option(
      "--queue", "KIND",
      "auto (default: as the application's), graphics, or compute (one that does not draw)",
      [&](Value text) {
        options.queue = one_of<QueueChoice>(text, {{"auto", QueueChoice::kAuto},
                                                   {"graphics", QueueChoice::kGraphics},
                                                   {"compute", QueueChoice::kCompute}});
      });
  command.option("--compiler", "PROGRAM", "The glslc or glslangValidator to use",
                 [&](Value text) { options.compiler = path_value(text); });
  command.option(
      "--timeout", "SECONDS",
      strf("When a compile or a dispatch counts as hung (default {})", options.isolation.timeout_s),
      [&](Value text) { options.isolation.timeout_s = positive_number(text); });
}

void add_tolerance_options(Command& command, CheckOptions& options) {
  command.group = "Tolerance (default: bit-exact)";
  measure::Tolerance& tolerance = options.tolerance;
  command.option("--atol", "X", "Absolute error of an element",
                 [&](Value text) { tolerance.absolute = real_number(text); });
  command.option("--rtol", "X", "Relative error of an element; adds to --atol",
                 [&](Value text) { tolerance.relative = real_number(text); });
  command.option("--ulps", "N", "Or this many units in the last place",
                 [&](Value text) { tolerance.ulps = whole_number(text, 0, UINT64_MAX); });
  command.option("--nmse", "X", "Normalised mean squared error of a binding, as in ggml's tests",
                 [&](Value text) { tolerance.nmse = real_number(text); });
  command
      .option("--type", "[BINDING=]TYPE",
              "Element type of outputs, such as f16 (default: from the SPIR-V)",
              [&](Value text) {
                const Assignment given =
                    text.find('=') == std::string::npos ? Assignment{"", text} : assignment(text);
                options.types[given.name] = parse_scalar_name(given.value);
              })
      .repeats = true;
}

double percentage(Value text) {
  return real_number(text.ends_with('%') ? text.substr(0, text.size() - 1) : text) / 100;
}

void add_contest_options(Command& command, ContestOptions& options) {
  add_replay_options(command, options.replay);
  add_timing_options(command, options.timing);
  command.option("--threshold", "PERCENT", "A smaller difference counts as the same (default 1)",
                 [&](Value text) {
                   options.rules.threshold = percentage(text);
                   if (options.rules.threshold == 0 || options.rules.threshold >= 1)
                     throw Error::bad_input("it must be above 0 and below 100");
                 });
  add_tolerance_options(command, options.check);
}

void add_set_options(Command& command, Selector& selector) {
  command.group = "Which captures of a set (default: those that the variant is for)";
  command.option("--name", "GLOB", "By the pipeline's name",
                 [&](Value text) { selector.name = text; });
  command.option("--shader", "HASH", "By the start of the SPIR-V's hash",
                 [&](Value text) { selector.shader = parse_hash_prefix(text); });
}

void add_window_options(Command& command, measure::Window& window) {
  command.group = "Which part of the run is timed";
  command.option("--skip", "SECONDS", "Leave out so long from the first dispatch on",
                 [&](Value text) { window.skip_s = real_number(text); });
  command.option("--skip-first", "N", "Leave out the first N dispatches of each pipeline and grid",
                 [&](Value text) { window.skip_first = whole_number(text); });
  command.option("--last", "SECONDS", "Keep only so long before the last dispatch",
                 [&](Value text) { window.last_s = positive_number(text); });
}

void add_isa_options(Command& command, IsaOptions& options, bool with_diff) {
  command.group = "What the driver made";
  command.option("--isa", "FILE", "Write the disassembly",
                 [&](Value text) { options.file = output_value(text, "; ==== "); });
  command.flag("--ir", "Put the driver's other representations (NIR, ACO IR) in that file too",
               options.with_ir);
  if (with_diff)
    command.flag("--isa-diff", "Show how each variant's ISA differs, registers' numbers aside",
                 options.diff);
}

void add_timing_options(Command& command, TimingOptions& options) {
  command.group = "Timing";
  command.option("--iterations", "N", "Take exactly N samples",
                 [&](Value text) { options.iterations = whole_number(text, 1, 100'000'000); });
  command.option("--budget", "SECONDS", "The longest to sample for",
                 [&](Value text) { options.budget_s = positive_number(text); });
  command.option(
      "--mode", "MODE", "sustained (default): back to back; stateless: memory restored each time",
      [&](Value text) {
        options.mode = one_of<TimingMode>(
            text, {{"sustained", TimingMode::kSustained}, {"stateless", TimingMode::kStateless}});
      });
  command.option("--caches", "STATE",
                 "auto (default); app: as the application finds them; warm: the best case; cold",
                 [&](Value text) {
                   options.caches = one_of<Caches>(text, {{"auto", Caches::kAuto},
                                                          {"app", Caches::kApp},
                                                          {"warm", Caches::kWarm},
                                                          {"cold", Caches::kCold}});
                 });
  command.option("--flush-mb", "N",
                 "In place of --caches: read N MiB of other memory before each dispatch",
                 [&](Value text) { options.flush_mb = whole_number(text, 0, 4096); });
}

}  // namespace vkr::cli
