#include "replay/application/capture_run.h"

#include <algorithm>

#include "common/format/capture_writer.h"
#include "common/format/replace_folder.h"
#include "common/os/program_name.h"
#include "replay/application/replacements.h"
#include "replay/application/sequence_capture.h"
#include "replay/timing/neighbors.h"
#include "replay/timing/reuse.h"

namespace vkr {
namespace {

constexpr uint32_t kMostLoadsForCaptures = 3;

std::vector<measure::Row> rank_for_capturing(const log::Log& log, const measure::Window& window) {
  return measure::rank(log, window, {.few_pushes = true});
}

std::vector<Pick> pick_costliest(const CaptureRunOptions& options, const CapturingRun& run) {
  const std::vector<uint32_t> occurrences = measure::occurrences(run.log);
  std::vector<Pick> picks;
  for (const measure::Row& row : run.rows) {
    const log::Shape& shape = shape_of(run.log, row);
    if (picks.size() < options.top && row.time.samples > 0 && !shape.key.pipeline.shader.empty() &&
        is_selected(options.selector, shape))
      picks.push_back({occurrence_key(shape.key), occurrences[row.typical]});
  }
  if (picks.empty())
    throw Error::could_not("none of the application's {} was timed and matches {}",
                           count_text(run.log.dispatches.size(), "dispatch"),
                           options.selector.describe());
  return picks;
}

Pick pick_selected(const CaptureRunOptions& options, const CapturingRun& run) {
  uint64_t matches = 0;
  for (size_t i = 0; i < run.log.dispatches.size(); ++i)
    if (const log::Shape& shape = run.log.shapes[run.log.dispatches[i].shape];
        is_selected(options.selector, shape) && !shape.key.pipeline.shader.empty() &&
        matches++ == options.occurrence)
      return {occurrence_key(shape.key), measure::occurrences(run.log)[i]};
  throw Error::could_not(
      "nothing was captured: {}",
      explain_no_match(options.selector, options.occurrence, matches, run.ran.layer.seen));
}

std::vector<Pick> picks_of(const std::vector<Neighborhood>& all) {
  std::set<std::pair<OccurrenceKey, uint64_t>> seen;
  std::vector<Pick> picks;
  for (const Neighborhood& one : all)
    for (const Pick& pick : one.picks)
      if (seen.emplace(pick.key, pick.occurrence).second) picks.push_back(pick);
  return picks;
}

bool stands_for(const Capture& capture, const CapturingRun& run, const measure::Row& row) {
  const log::Log& log = run.log;
  const log::Dispatch& dispatch = log.dispatches[row.typical];
  // The log has the application's shape, and the capture has the replacement that ran.
  const ShapeKey& shape = log.shapes[dispatch.shape].key;
  return ((dispatch.flags & log::kReplaced) != 0
              ? is_replacement_of(run.replacements, shape, shape_key(capture))
              : shape == shape_key(capture)) &&
         log.devices[dispatch.device].info.name == capture.device.name &&
         (!row.by_push ||
          log.arguments[dispatch.arguments].push_constants == capture.push_constants);
}

// The layer runs the application's own shader if a replacement does not fit. A capture of that
// would be taken for a capture of the replacement. Such a failure starts with the file's path.
void expect_replaced(const process::ApplicationResult& ran, const Path& replacements) {
  for (const std::string& failure : ran.layer.failures)
    if (!replacements.empty() && failure.starts_with(own_shader_runs("")))
      throw Error::could_not("nothing was captured, because of VKREPLAY_REPLACE: {}", failure);
}

// Returns false if the profile has no row for the capture.
bool add_application_times(Capture& capture, const CapturingRun& run) {
  const measure::Row* own = nullptr;
  for (const measure::Row& row : run.rows)
    if (stands_for(capture, run, row)) own = &row;
  if (own == nullptr) return false;
  double shader_ns = 0;
  for (const measure::Row& row : run.rows)
    if (shape_of(run.log, row).key.pipeline.shader == shape_of(run.log, *own).key.pipeline.shader)
      shader_ns += row.total_ns;

  InApplication& known = capture.in_application.emplace(InApplication{own->members.size()});
  if (own->total_ns > 0) {
    known.median_ns = own->time.median;
    known.spread = own->time.spread();
  }
  if (own->total_ns > 0 && run.logged_to_end) {
    known.share = own->total_ns / measure::total_ns(run.rows);
    known.shader_share = shader_ns / measure::total_ns(run.rows);
    known.overlap_ratio = run.overlap_ratio;
    if (run.overlap_ratio) known.context_weight = measure::context_weight(run.log, *own);
  }
  capture.cache_history = measure::cache_history(run.log, own->typical, capture.views);
  return true;
}

// Runs may differ in length, so the times are taken for one dispatch.
std::optional<double> measure_overlap(const process::ApplicationRun& application,
                                      const measure::Window& window, const CapturingRun& run) {
  const auto mean_ns = [](const std::vector<measure::Row>& rows) {
    size_t count = 0;
    for (const measure::Row& row : rows) count += row.members.size();
    return measure::total_ns(rows) / static_cast<double>(std::max<size_t>(count, 1));
  };
  const double alone_ns = mean_ns(run.rows);
  const double overlapped_ns =
      mean_ns(rank_for_capturing(run_profiled(application, true).log, window));
  return alone_ns > 0 && overlapped_ns > 0 ? std::optional(overlapped_ns / alone_ns) : std::nullopt;
}

void note_early_end(const process::ApplicationResult& ran, CapturingRun& run) {
  if (ran.interrupted)
    run.early_end = "was interrupted";
  else if (!ran.has_succeeded())
    run.early_end = ran.exit.describe();
}

}  // namespace

CapturingRun run_capturing(const CaptureRunOptions& options, const Path& output) {
  CapturingRun run;
  if (!options.replacements.empty()) run.replacements = absolute_path(options.replacements);
  process::ApplicationRun application{options.application,
                                      {{"VKREPLAY_REPLACE", run.replacements.string()}},
                                      options.driver,
                                      options.quiet_stdout};
  // Beside the captures, the layer's files do not depend on free space in the temporary folder.
  application.scratch_parent = output.parent_path();
  application.input = options.input;
  application.unattended_log = options.unattended_log;
  // Capturing slows the application down, and a server may batch its requests in another way.
  application.lifetime = options.lifetime;
  application.loads = kMostLoadsForCaptures;
  if (application.lifetime.duration_s) *application.lifetime.duration_s *= 2;
  std::optional<os::RepeatedStdin> own_input;
  std::vector<Pick> picks = options.picks;
  const bool runs_twice = options.top > 0 || options.neighbors;
  if (runs_twice) {
    if (options.input == nullptr) application.input = &own_input.emplace();
    ProfiledRun timed = run_profiled(application);
    expect_replaced(timed.ran, run.replacements);
    expect_dispatches(timed, os::program_name(options.application));
    note_early_end(timed.ran, run);
    run.log = std::move(timed.log);
    run.rows = rank_for_capturing(run.log, options.window);
    if (options.adds_context)
      for (measure::Row& row : run.rows) measure::prefer_overlapping_member(run.log, row);
    run.logged_to_end = true;
    run.ran = timed.ran;
    picks =
        options.neighbors ? std::vector{pick_selected(options, run)} : pick_costliest(options, run);
    run.expected_captures = picks.size();
  }
  std::vector<Neighborhood> neighborhoods;
  if (options.neighbors || options.adds_context) {
    neighborhoods = find_neighborhoods(run.log, picks, !options.neighbors);
    if (!options.neighbors && std::ranges::all_of(neighborhoods, [](const Neighborhood& one) {
          return one.picks.size() == 1;
        }))
      neighborhoods.clear();
    if (!neighborhoods.empty()) picks = picks_of(neighborhoods);
    if (!neighborhoods.empty() && options.top > 0 && run.early_end.empty())
      run.overlap_ratio = measure_overlap(application, options.window, run);
  }
  if (!picks.empty()) {
    application.request["VKREPLAY_PICKS"] = picks_text(picks);
  } else {
    const Selector& selector = options.selector;
    application.request.insert(
        {{"VKREPLAY_NAME", selector.name},
         {"VKREPLAY_SHADER", selector.shader},
         {"VKREPLAY_GROUPS", selector.groups ? groups_text(*selector.groups) : ""},
         {"VKREPLAY_OCCURRENCE", strf("{}", options.occurrence)},
         {"VKREPLAY_EACH", options.each ? "1" : ""}});
  }
  // The layer writes a capture for each step of a sequence, and they are joined afterwards.
  std::optional<ScratchFolder> steps;
  if (options.count > 1 || !neighborhoods.empty()) {
    steps.emplace(output.parent_path());
    application.request["VKREPLAY_COUNT"] = strf("{}", options.count);
  }
  application.request["VKREPLAY_OUTPUT"] = (steps ? steps->path() : output).string();
  if (options.stop || options.lifetime.is_ended_by_us())
    application.should_stop = [&](const process::LayerStatus& layer) {
      return layer.capturers.size() + layer.failures.size() >=
             std::max<size_t>(picks.size(), options.count);
    };

  if (runs_twice || !options.profiles) {
    run.ran = process::run_application(application);
  } else {
    ProfiledRun both = run_profiled(application);
    run.ran = both.ran;
    run.log = std::move(both.log);
    run.rows = rank_for_capturing(run.log, options.window);
    run.logged_to_end = !run.ran.stopped && run.ran.exit.signal == 0;
  }
  expect_replaced(run.ran, run.replacements);
  note_early_end(run.ran, run);
  if (options.count > 1) join_counted_steps(steps->path(), options, run, output);
  if (!neighborhoods.empty())
    join_neighborhoods(steps->path(), neighborhoods, options, run, output);
  return run;
}

PickedCaptures capture_picks(CaptureRunOptions options, const Path& folder) {
  options.profiles = false;
  options.quiet_stdout = true;
  PickedCaptures picked{run_capturing(options, folder).ran};
  process::expect_success(
      {.arguments = options.application, .unattended_log = options.unattended_log}, picked.ran,
      "its own shaders");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    if (!entry.path().filename().string().starts_with('.')) picked.paths.insert(entry.path());
  return picked;
}

std::string did_not_come_again(uint64_t occurrence) {
  return strf("its occurrence {} did not come when the application ran again to be captured",
              occurrence);
}

std::string why_not_captured(const process::ApplicationResult& ran, const ShapeKey& shape,
                             uint64_t occurrence) {
  // The layer's message names the grid of the dispatch that it could not capture.
  const std::string grid = strf("({} groups)", groups_text(shape.groups));
  for (const std::string& failure : ran.layer.failures)
    if (failure.find(grid) != std::string::npos) return failure;
  if (!ran.layer.failures.empty()) return ran.layer.failures[0];
  return did_not_come_again(occurrence);
}

std::optional<InApplication> store_application_times(const Path& path, const CapturingRun& run) {
  Capture capture = CaptureFolder(path).stored();
  // A sequence got them from its selected step.
  if (!capture.steps.empty()) return capture.in_application;
  if (!add_application_times(capture, run) && run.expected_captures > 0)
    capture.notes.emplace_back(
        "the application ran otherwise the second time, so this is not a shape that was timed");
  rewrite_description(path, capture);
  return capture.in_application;
}

std::string capture_command_line(const ShapeKey& shape, uint64_t occurrence,
                                 const std::string& driver,
                                 const std::vector<std::string>& application, size_t count) {
  const PipelineKey& pipeline = shape.pipeline;
  std::vector<std::string> words{
      "vkreplay",     "capture",
      "-o",           file_name_part(pipeline.name.empty() ? pipeline.shader : pipeline.name),
      "--shader",     pipeline.shader,
      "--groups",     groups_text(shape.groups),
      "--occurrence", strf("{}", occurrence)};
  if (count > 1) words.insert(words.end(), {"--count", strf("{}", count)});
  if (!driver.empty()) words.insert(words.end(), {"--driver", driver});
  words.emplace_back("--");
  words.insert(words.end(), application.begin(), application.end());
  if (application.empty()) words.emplace_back("APPLICATION");
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

}  // namespace vkr
