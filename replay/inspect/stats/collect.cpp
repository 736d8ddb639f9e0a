#include "replay/inspect/stats/collect.h"

#include "replay/inspect/stats/targets.h"
#include "replay/store/saved_results.h"

namespace vkr {
namespace {

// By a shader's key and a chip's name: the baseline's entry for each driver.
using BaselineEntries = std::map<std::pair<std::string, std::string>, std::vector<StatsEntry>>;

BaselineEntries load_baseline(const Path& path, const std::vector<CompileTarget>& targets,
                              CaptureStore& store) {
  if (path.empty()) return {};
  IsaWriter no_isa({});
  const std::vector<ShaderStats> shaders =
      path.extension() == ".json" && path.filename() != "capture.json"
          ? read_stats(path).shaders
          : compile_for_targets(load_stats_inputs(store, path, {}, {}, {}), targets, no_isa);
  BaselineEntries entries;
  for (const ShaderStats& shader : shaders)
    for (const TargetStats& stats : shader.targets)
      entries[{shader.key, stats.target.chip}].push_back(stats.main_entry());
  return entries;
}

// Compares each variant with the captured shader. The captured shader is compared with --baseline,
// or else with its compile under the first driver.
class LimitChecker {
 public:
  LimitChecker(const StatsRequest& request, BaselineEntries baseline)
      : request_(request), baseline_(std::move(baseline)) {}

  void check(ShaderStats& shader) {
    const size_t drivers = std::max<size_t>(request_.drivers.size(), 1);
    for (size_t i = 0; i < shader.targets.size(); ++i) {
      TargetStats& stats = shader.targets[i];
      const size_t driver = i % drivers;
      const StatsEntry* before =
          driver > 0 ? if_compiled(shader.targets[i - driver].baseline) : nullptr;
      const auto found = baseline_.find({shader.key, stats.target.chip});
      if (found != baseline_.end())
        before = &found->second[std::min(driver, found->second.size() - 1)];
      const bool is_new = found == baseline_.end() && !request_.baseline.empty();
      if (is_new) stats.baseline.notes.add("it is not in the baseline");
      // That a driver lacks the chip says nothing about the shader.
      if (!stats.target.route) before = nullptr;
      // If there are variants, the limits apply only to them.
      check(stats.baseline, before, stats.variants.empty() ? request_.limits : StatsLimits(),
            is_new);
      for (StatsEntry& variant : stats.variants)
        check(variant, if_compiled(stats.baseline), request_.limits, false);
    }
  }

  ExitStatus finish() const {
    if (request_.limits.need_earlier_compile() && !compared_any_ && any_statistics_)
      throw Error::bad_input(
          "there is nothing to hold a gain against; give a variant, a second --driver, or a "
          "--baseline with the same shaders and targets");
    return worse(status_, any_statistics_ ? kFine : kCouldNot);
  }

 private:
  // Only --baseline can excuse a failure to compile, by showing that it was known.
  static const StatsEntry* if_compiled(const StatsEntry& entry) {
    return entry.error ? nullptr : &entry;
  }

  void check(StatsEntry& entry, const StatsEntry* before, const StatsLimits& limits, bool is_new) {
    compared_any_ = compared_any_ || before != nullptr;
    any_statistics_ = any_statistics_ || entry.compiled.statistics;
    status_ = worse(status_, apply_limits(entry, before, limits, is_new));
    if (entry.error && entry.error->status == kBadInput) status_ = kBadInput;
  }

  const StatsRequest& request_;
  BaselineEntries baseline_;
  ExitStatus status_ = kFine;
  bool compared_any_ = false;
  bool any_statistics_ = false;
};

}  // namespace

StatsResult collect_stats(const StatsRequest& request, CaptureStore& store) {
  IsaWriter isa(request.isa);
  const StatsInputs inputs =
      load_stats_inputs(store, request.path, request.variants, request.selector, request.replay);
  const std::vector<CompileTarget> targets =
      find_targets(request.targets, request.drivers, request.replay);
  LimitChecker limits(request, load_baseline(request.baseline, targets, store));
  StatsResult result;
  result.is_set = !inputs.is_one;
  result.shaders = compile_for_targets(inputs, targets, isa);
  for (ShaderStats& shader : result.shaders) {
    if (shader.error) result.raise(shader.error->status);
    limits.check(shader);
  }
  result.notes.add(inputs.notes);
  result.raise(limits.finish());
  result.isa_file = isa.finish(result, result.notes);
  return result;
}

}  // namespace vkr
