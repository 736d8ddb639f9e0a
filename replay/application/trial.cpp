#include "replay/application/trial.h"

#include <algorithm>

#include "common/os/program_name.h"

namespace vkr {
namespace {

std::vector<LoggedSubmission> read_submissions(const Path& file) {
  const std::string bytes = read_file(file);
  std::vector<LoggedSubmission> all(bytes.size() / sizeof(LoggedSubmission));
  std::copy_n(bytes.data(), all.size() * sizeof(LoggedSubmission),
              reinterpret_cast<char*>(all.data()));
  return all;
}

}  // namespace

std::array<Trial::Side, 2> Trial::order_in(uint64_t round) {
  return round % 2 == 0 ? std::array{kOriginal, kVariant} : std::array{kVariant, kOriginal};
}

process::ApplicationRun Trial::application(Side side) const {
  const Path& folder = side == kVariant ? replacements_ : no_replacements_.path();
  process::ApplicationRun run = options_.run();
  run.request = {{"VKREPLAY_REPLACE", folder.string()}, {"VKREPLAY_SIZES", "0"}};
  run.loads = loads_[side];
  if (gpu_ns_[side].empty() && undisturbed_.empty() && run.unattended_log.empty())
    run.hint_if_long = "If it does not end by itself, give --duration SECONDS";
  return run;
}

const char* Trial::describe(Side side) {
  return side == kVariant ? "the variant" : "its own shaders";
}

measure::RepeatedWork Trial::run_for_wall_time(Side side) {
  const ScratchFolder scratch;
  const Path submissions = scratch.path() / "submissions";
  write_file(submissions, {});
  process::ApplicationRun run = application(side);
  run.is_plain = options_.is_wall_plain;
  if (run.is_plain) run.request["VKREPLAY_SUBMISSIONS"] = submissions.string();
  const process::ApplicationResult ran = process::run_application(run);
  if (!ran.layer.failures.empty()) throw Error::could_not("{}", join(ran.layer.failures, "\n"));
  process::expect_success(run, ran, describe(side));
  wall_s_[side].push_back(ran.wall_s);
  return measure::find_repeated_work(read_submissions(submissions), options_.window);
}

void Trial::run_wall_round(uint64_t round) {
  std::array<measure::RepeatedWork, 2> runs;
  for (const Side side : order_in(round)) runs[side] = run_for_wall_time(side);
  const std::array times_ns = measure::running_times_ns(runs[kOriginal], runs[kVariant]);
  for (const Side side : order_in(round)) running_ns_[side].push_back(times_ns[side]);
}

// A segment that comes only once in a run, or that is recorded only once, gets its other side in a
// second run.
std::array<Trial::RunTotals, 2> Trial::run_alternating() {
  if (!alternation_) {
    classes_.emplace(std::vector<const log::Log*>{&warm_up_logs_.at(0), &warm_up_logs_.at(1)});
    fs::copy(replacements_, alternation_.emplace(2).folder(kVariant), fs::copy_options::recursive);
  }
  const auto run_once = [&] {
    const log::Log log = alternation_->run(options_.run()).log;
    observe_(log);
    return measure::find_segments(log, classes_->classify(log), options_.window);
  };
  const auto lacks_side = [](const auto& entry) {
    return entry.second.took_turns && entry.second.times_ns.size() < 2;
  };
  measure::Segments segments = run_once();
  if (std::ranges::any_of(segments, lacks_side))
    for (auto& [classes, like] : run_once())
      if (segments.contains(classes)) segments[classes].times_ns.merge(like.times_ns);

  std::array<RunTotals, 2> runs;
  uneven_ = uneven_ || std::ranges::any_of(segments, lacks_side);
  std::erase_if(segments, lacks_side);
  for (const auto& [classes, like] : segments)
    for (const Side side : {kOriginal, kVariant}) {
      const double time_ns =
          measure::middle_mean(like.times_ns.at(like.took_turns ? side : kOriginal));
      for (size_t i = 0; i < classes.size(); ++i) {
        ShapeTotals& totals = runs[side][(*classes_)[classes[i]].shape];
        totals.count += like.count;
        totals.total_ns += time_ns * like.shares[i] * static_cast<double>(like.count);
      }
    }
  return runs;
}

log::Log Trial::next_log(Side side, bool light) {
  std::deque<log::Log>& unused = unused_loads_[side];
  if (unused.empty()) {
    const ProfiledRun run = run_profiled_or_throw(application(side), light, describe(side));
    if (!options_.lifetime.has_load()) return run.log;
    for (const log::HostSpan& span : run.ran.loads) unused.emplace_back(run.log).timed_span = span;
  }
  log::Log log = unused.at(0);
  unused.pop_front();
  wall_s_[side].push_back(log.timed_span.seconds());
  running_ns_[side].push_back(1e9 * log.timed_span.seconds());
  return log;
}

Trial::RunTotals Trial::run_timed(Side side, bool light) {
  const log::Log log = next_log(side, light);
  if (options_.alternates) warm_up_logs_.push_back(log);
  if (side == kVariant || undisturbed_.empty()) observe_(log);
  RunTotals totals;
  for (const measure::Row& row : measure::rank(log, options_.window, {}))
    if (row.time.samples > 0)
      totals[shape_of(log, row).key] = {row.members.size(), row.total_ns, row.replaced > 0,
                                        row.overlapped > 0};
  if (totals.empty())
    throw Error::could_not("no dispatch of {} was timed", os::program_name(options_.application));
  for (const auto& [key, one] : totals)
    if (one.replaced)
      affected_.try_emplace(
          key, AffectedShape{one, undisturbed_.contains(key) && undisturbed_.at(key).overlapped});
  return totals;
}

// Only a light profile shows which dispatches overlap.
void Trial::warm_up_original() { undisturbed_ = run_timed(kOriginal, true); }

void Trial::warm_up_variant() { run_timed(kVariant, options_.light); }

// With --duration, every run is equally long.
bool Trial::needs_wall_rounds() const {
  return options_.times_wall && !options_.lifetime.has_load() &&
         (options_.is_wall_plain || !options_.lifetime.duration_s);
}

void Trial::run_round(uint64_t round) {
  const std::array order = order_in(round);
  std::array<RunTotals, 2> runs;
  if (options_.alternates)
    runs = run_alternating();
  else
    for (const Side side : order) runs[side] = run_timed(side, options_.light);
  // Both sides count each shape as often as the original dispatched it, so that a side does not
  // lose only because it did more work.
  std::array<double, 2> totals_ns{};
  for (const auto& [key, original] : runs[kOriginal]) {
    const auto variant = runs[kVariant].find(key);
    if (variant == runs[kVariant].end() || variant->second.count != original.count) uneven_ = true;
    if (variant == runs[kVariant].end()) continue;
    for (const Side side : order) {
      const double mean_ns = runs[side].at(key).mean_ns();
      totals_ns[side] += mean_ns * static_cast<double>(original.count);
      if (affected_.contains(key)) affected_[key].means_ns[side].push_back(mean_ns);
    }
  }
  for (const Side side : order) gpu_ns_[side].push_back(totals_ns[side]);
}

TriedTime Trial::summarize(const PairedTimes& times) const {
  // The rounds are examined only once, at the end. This alpha then gives a 95% interval.
  measure::PairedTiming paired({options_.threshold, 0.1});
  for (size_t i = 0; i < std::min(times[kOriginal].size(), times[kVariant].size()); ++i)
    paired.add(times[kOriginal][i], times[kVariant][i]);
  paired.finish();
  return {measure::median(times[kOriginal]), measure::median(times[kVariant]),
          TimeRatio::of(paired)};
}

std::optional<TriedTime> Trial::running_time() const {
  // Cycles that are a small part of the work say little about the application's speed.
  constexpr double kLeastShareOfGpuTime = 0.25;
  const std::vector<double>& times_ns = running_ns_[kOriginal];
  if (times_ns.empty() || running_ns_[kVariant].empty() || std::ranges::min(times_ns) <= 0 ||
      measure::median(times_ns) < kLeastShareOfGpuTime * measure::median(gpu_ns_[kOriginal]))
    return std::nullopt;
  return summarize(running_ns_);
}

bool Trial::was_faster_in_each_round() const {
  return std::ranges::equal(gpu_ns_[kVariant], gpu_ns_[kOriginal], std::less());
}

Measured<TriedWallTime> Trial::wall_time() const {
  if (!options_.times_wall) return NotMeasured{"--no-wall-time was given"};
  if (options_.lifetime.duration_s) return NotMeasured{"--duration makes every run equally long"};
  if (wall_s_[kOriginal].empty() || wall_s_[kVariant].empty())
    return NotMeasured{"the time limit left no room for it"};
  const TriedTime seconds = summarize(wall_s_);
  return TriedWallTime{seconds.original_ns, seconds.variant_ns, seconds.speed};
}

std::vector<std::pair<ShapeKey, TriedShape>> Trial::shapes() const {
  std::vector<std::pair<ShapeKey, TriedShape>> all;
  for (const auto& [key, shape] : affected_)
    if (!shape.means_ns[kOriginal].empty())
      all.emplace_back(
          key, TriedShape{key.pipeline.name, key.pipeline.shader, key.groups, shape.totals.count,
                          shape.overlaps, summarize(shape.means_ns)});
  std::ranges::stable_sort(all, std::greater(), [&](const auto& entry) {
    return affected_.at(entry.first).totals.total_ns;
  });
  return all;
}

}  // namespace vkr
