#include "replay/commands/report.h"

#include "replay/inspect/count_branches.h"
#include "replay/inspect/describe_capture.h"
#include "replay/inspect/run_capture.h"
#include "replay/inspect/stats/collect.h"
#include "replay/inspect/values/show_values.h"
#include "replay/store/each_capture.h"
#include "replay/store/history.h"
#include "replay/store/optimized_folder.h"
#include "replay/store/saved_results.h"

namespace vkr::commands {
namespace {

void add_history_parts(const CaptureFolder& folder, ReportContent& content) {
  constexpr size_t kMaxRuns = 10;
  const std::vector<HistoryRun> runs = History(folder).read_all(content.notes);
  for (size_t i = 0; i < std::min(runs.size(), kMaxRuns); ++i) {
    const HistoryRun& run = runs[runs.size() - 1 - i];
    ReportPart part{strf("run {}, {}", run.number, run.time), run.result, run.edit};
    if (run.command == HistoryCommand::kCompare)
      part.result = static_cast<const Comparison&>(run.result);
    if (run.command == HistoryCommand::kTry) part.result = run.tried;
    content.parts.push_back(std::move(part));
  }
  if (runs.size() > kMaxRuns)
    content.notes.add(
        strf("of {}, only the last {} runs are shown", folder.path().string(), kMaxRuns));
}

void add_capture_parts(const CaptureFolder& folder, const ReportRequest& request,
                       const CheckOptions& check, CaptureStore& store, ReportContent& content) {
  const std::string patch = has_source(folder) ? load_source(folder).patch() : "";
  content.parts.push_back({folder.path().string(), describe_capture(folder), patch});
  add_history_parts(folder, content);
  std::error_code no_steps;
  for (const fs::directory_entry& steps : fs::directory_iterator(folder.path() / "steps", no_steps))
    add_history_parts(CaptureFolder(steps.path()), content);
  // What cannot be measured is left out, and the rest of the report still stands.
  const auto add_measured = [&](const char* command, const auto& measure_now) {
    try {
      content.parts.push_back({"now", measure_now()});
    } catch (const Error& error) {
      os::throw_if_interrupted();
      content.notes.add(
          strf("`{}` of {} is left out: {}", command, folder.path().string(), error.what()));
    }
  };
  const bool replays = request.replays && !folder.capture().lost_device;
  const std::string& driver = request.replay.isolation.driver;
  // With --target, --driver is a RADV that only compiles, and so can replay nothing.
  ReplayOptions replay = request.replay;
  if (!request.targets.empty()) replay.isolation.driver.clear();
  if (folder.passes().empty())
    add_measured("show", [&] {
      VariantMaker maker(folder, replay.compiler);
      const VariantSpec edited = replays && !patch.empty() ? or_edited({})[0] : VariantSpec();
      return show_values(
          folder, maker,
          {.only_outputs = true, .variant = edited, .replay = replay, .check = check});
    });
  if (replays)
    add_measured("run", [&] {
      VariantMaker maker(folder, replay.compiler);
      return run_capture(folder, maker, {.replay = replay, .check = check});
    });
  if (replays || !request.targets.empty())
    add_measured("stats", [&] {
      StatsRequest stats{.path = folder.path(), .targets = request.targets, .replay = replay};
      if (!driver.empty()) stats.drivers = {driver};
      if (!patch.empty()) stats.variants = or_edited({});
      stats.isa.diff = !patch.empty();
      return collect_stats(stats, store).shaders.at(0);
    });
  if (replays && has_source(folder))
    add_measured("branches", [&] {
      VariantMaker maker(folder, replay.compiler);
      return count_branches(folder, maker, {.replay = replay, .check = check});
    });
}

}  // namespace

ReportContent gather_report(const ReportRequest& request, CaptureStore& store) {
  for (const std::string& target : request.targets) process::find_chip(target);
  ReportContent content;
  for (const Path& path : request.paths) {
    if (fs::is_regular_file(store.resolve(path))) {
      for (ReportPart& part : read_report_parts(path)) content.parts.push_back(std::move(part));
      continue;
    }
    CheckOptions check;
    if (const Path folder = store.resolve(path); is_optimized_folder(folder)) {
      const OptimizeResult result = read_optimized(folder);
      check = request.parse_tolerance(result.tolerance);
      content.parts.push_back({path.string(), result});
      // The folder may have been shipped without its captures.
      if (is_vacant(optimized_captures(folder))) continue;
    }
    for (const Path& folder : store.open(path).captures) {
      process::progress(store.with_pack_names(strf("gathering {}", folder.string())));
      add_capture_parts(CaptureFolder(folder), request, check, store, content);
    }
  }
  return content;
}

}  // namespace vkr::commands
