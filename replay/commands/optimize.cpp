#include "replay/commands/optimize.h"

#include <algorithm>

#include "common/os/lock.h"
#include "common/os/program_name.h"
#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/search/optimize/application_choice.h"
#include "replay/search/optimize/earlier_changes.h"
#include "replay/search/optimize/final_measurement.h"
#include "replay/search/optimize/target_captures.h"
#include "replay/store/optimized_folder.h"
#include "replay/worker/replay_facts.h"

namespace vkr::commands {
namespace {

// About so many runs of the application choose among the finalists.
constexpr double kChoosingRuns = 12;

void complete_request(OptimizeRequest& request) {
  if (request.trial.application.empty() && request.accepted.empty())
    throw Error::bad_input("no application is given; put its command after --");
  if (request.everywhere && request.accepted.empty())
    throw Error::bad_input("--everywhere goes with --accept");
  ComparisonOptions& comparison = request.search.comparison;
  measure::Tolerance& tolerance = comparison.check.tolerance;
  if (request.exact && tolerance.any())
    throw Error::bad_input("--exact does not go with a tolerance");
  if (!request.exact && !tolerance.any()) tolerance.nmse = kDefaultOptimizeNmse;
  // Replay only has to pick the finalists.
  if (!comparison.timing.budget_s) comparison.timing.budget_s = 1;
  request.search.descriptions = load_descriptions(request.description_files);
  request.trial.light = true;
  request.trial.is_wall_plain = true;
  request.trial.driver = comparison.replay.isolation.driver;
  request.trial.threshold = comparison.rules.threshold;
}

OptimizeResult accept_suggestions(const OptimizeRequest& request) {
  const Path& folder = request.output;
  if (!is_optimized_folder(folder))
    throw Error::bad_input("{} was not made by `optimize`, so it has no suggestions to accept",
                           folder.string());
  const os::WriteLock lock(folder);
  OptimizeResult result = read_optimized(folder);
  if (!read_device_tie(folder))
    throw Error::bad_input("{} does not name its device; run `optimize` with the application again",
                           folder.string());
  result.output = folder.string();
  result.notes = {};
  for (ShapeChange& change : result.changes) change.is_new = false;
  drop_damaged_changes(folder, result);
  for (const std::string& id : request.accepted) accept_suggestion(result, id, request.everywhere);
  // The times were taken without these changes.
  result.gpu_time = result.running_time = std::nullopt;
  result.wall_time = NotMeasured{"the application has not run since a suggestion was accepted"};
  result.rounds = 0;
  move_captures_out(folder);
  write_optimized(folder, result);
  return result;
}

class Optimizer {
 public:
  explicit Optimizer(const OptimizeRequest& request)
      : request_(request), folder_(request.output), options_(request.trial) {
    options_.input = &input_;
    options_.unattended_log = scratch_.path() / "output";
    result_.output = folder_.string();
    result_.application = {os::program_name(options_.application)};
    result_.tolerance = tolerance_options(request.search.comparison.check);
  }

  OptimizeResult run() {
    Workload workload(options_);
    make_folders(folder_);
    const os::WriteLock lock(folder_);
    open_folder(workload.device());
    check_earlier_changes(folder_, workload, options_, request_.search, result_);
    if (!result_.rejected.empty()) write_optimized(folder_, result_);
    // A short limit is better spent on a few targets than on capturing many.
    const auto max_targets = static_cast<size_t>(std::clamp(request_.time_limit_s / 6, 3.0, 48.0));
    const std::vector<Target> targets = workload.costliest(request_.selector, max_targets);
    if (targets.empty())
      throw Error::could_not("none of the application's timed dispatches matches {}",
                             request_.selector.describe());
    std::deque<TargetSearch> searches = open_searches(targets, workload);

    // The application runs no suggestion, so it needs no time for those.
    const bool may_change = request_.search.tries_rewrites || !result_.changes.empty() ||
                            std::ranges::any_of(searches, [](const TargetSearch& one) {
                              return one.search.description() != nullptr;
                            });
    const double choosing_s = may_change ? kChoosingRuns * workload.run_s() : 0;
    const double limit_s = request_.time_limit_s;
    const double final_s =
        may_change ? time_for_final_measurement_s(workload, options_, limit_s) : 0;
    search_targets(searches, clock_,
                   std::max(limit_s - choosing_s - final_s, clock_.elapsed_s() + limit_s / 3));
    Finalists finalists = pick_finalists(searches, workload, result_.changes);
    check_on_other_dispatches(finalists, workload, options_, optimized_captures(folder_));
    keep_suggestions(finalists);
    choose_in_application(finalists, workload, options_, rules_with({}),
                          std::min(choosing_s, std::max(time_left_s() - final_s, choosing_s / 2)));
    measure_and_keep(finalists, workload);

    for (TargetSearch& search : searches) result_.shapes.push_back(search.describe(result_));
    std::ranges::stable_sort(result_.shapes, std::greater(), &SearchedShape::share);
    add_notes(searches);
    write_optimized(folder_, result_);
    return std::move(result_);
  }

 private:
  double time_left_s() const { return request_.time_limit_s - clock_.elapsed_s(); }

  void open_folder(const DeviceInfo& device) {
    result_.device = device_name(device);
    const DeviceTie own = DeviceTie::of(device);
    OptimizeResult earlier = is_optimized_folder(folder_) ? read_optimized(folder_) : result_;
    const std::optional<DeviceTie> tie = read_device_tie(folder_);
    const DeviceName& named = earlier.device;
    if (tie ? *tie != own : named != result_.device)
      throw Error::bad_input(
          "{} is for {}, and the application ran on {}; name another folder", folder_.string(),
          tie.value_or(DeviceTie{named.name, named.driver_name, named.driver_info}).text(),
          own.text());
    result_.changes = std::move(earlier.changes);
    result_.suggestions = std::move(earlier.suggestions);
    drop_damaged_changes(folder_, result_);
    for (ShapeChange& change : result_.changes) change.is_new = false;
    for (Suggestion& suggestion : result_.suggestions) suggestion.is_new = false;
    // The result comes first, since it marks the folder as one that the same command may resume.
    if (!is_optimized_folder(folder_)) write_optimized(folder_, result_);
    write_device_tie(folder_, own);
    move_captures_out(folder_);
    make_folders(optimized_captures(folder_));
  }

  std::deque<TargetSearch> open_searches(const std::vector<Target>& targets,
                                         const Workload& workload) {
    const std::vector<Measured<TargetCapture>> captures =
        capture_targets(targets, workload, options_, request_.search.comparison.replay,
                        optimized_captures(folder_));
    std::deque<TargetSearch> searches;
    for (size_t i = 0; i < targets.size(); ++i) {
      if (captures[i]) {
        searches.emplace_back(targets[i], *captures[i], request_.search, dropped_);
        continue;
      }
      const auto& [pipeline, groups] = targets[i].dispatches.shape;
      SearchedShape& shape = result_.shapes.emplace_back(SearchedShape{
          {"", pipeline.name.empty() ? pipeline.shader : pipeline.name, pipeline.shader, groups},
          targets[i].count,
          targets[i].share});
      shape.reason = "not searched, because " + captures[i].why_not;
      shape.notes.add(shape.reason);
      process::print_message(strf("{}: {}", shape.capture.name, shape.reason));
    }
    process::print_message(strf("replaying {}", count_text(searches.size(), "capture")));
    for (TargetSearch& search : searches) search.examine();
    return searches;
  }

  static bool is_superseded(const ShapeChange& old, const std::vector<Finalist>& winners) {
    return std::ranges::any_of(winners, [&](const Finalist& winner) {
      const ShapeChange& change = winner.change;
      // A change for a range has won against the one for the shape that was searched.
      return is_for_same_dispatches(old, change) ||
             (change.range && old.capture.path == change.capture.path && old.rule.when.groups);
    });
  }

  // The rules of the winners, followed by those that the folder has.
  std::vector<ShaderRule> rules_with(const std::vector<Finalist>& winners) const {
    std::vector<ShaderRule> rules;
    for (const Finalist& winner : winners) rules.push_back(winner.rule);
    for (const ShapeChange& old : result_.changes)
      if (!is_superseded(old, winners)) rules.push_back(rule_of(folder_, old));
    std::stable_partition(rules.begin(), rules.end(),
                          [](const ShaderRule& one) { return one.rule.when.groups.has_value(); });
    return rules;
  }

  void keep_suggestions(Finalists& finalists) {
    const std::vector<Finalist> best = finalists.take_best_without_basis();
    std::vector<Suggestion>& all = result_.suggestions;
    // An earlier suggestion may have proved wrong on this workload.
    std::erase_if(all, [&](const Suggestion& old) {
      return is_superseded(old, best) ||
             std::ranges::any_of(finalists.rejected, [&](const ShapeChange& one) {
               return one.id == old.id && one.judgement.status != VariantStatus::kOk;
             });
    });
    for (size_t i = 0; i < best.size(); ++i) {
      store_code(folder_, best[i].rule);
      all.insert(all.begin() + static_cast<ptrdiff_t>(i), make_suggestion(best[i]));
    }
  }

  void measure_and_keep(Finalists& finalists, const Workload& workload) {
    std::vector<Finalist>& winners = finalists.left;
    const bool has_gain =
        measure_afresh(rules_with(winners), workload, options_, time_left_s(), result_);
    if (!has_gain && !winners.empty()) {
      for (Finalist& winner : winners)
        winner.change.reason = strf(
            "fresh runs of the application did not confirm the gain. Its time ratios were {:.3f} "
            "on the GPU and {:.3f} with the host's work",
            result_.gpu_time->speed.ratio.value_or(1),
            result_.running_time.value_or(*result_.gpu_time).speed.ratio.value_or(1));
      finalists.drop_rejected();
      measure_afresh(rules_with({}), workload, options_, time_left_s(), result_);
    }
    for (const Finalist& winner : winners) store_code(folder_, winner.rule);
    std::erase_if(result_.changes,
                  [&](const ShapeChange& old) { return is_superseded(old, winners); });
    for (size_t i = 0; i < winners.size(); ++i)
      result_.changes.insert(result_.changes.begin() + i, winners[i].change);
    put_narrowest_first(result_.changes);
    result_.rejected.insert(result_.rejected.end(), finalists.rejected.begin(),
                            finalists.rejected.end());
    std::erase_if(result_.suggestions, [&](const Suggestion& old) {
      return !old.is_new && is_superseded(old, winners);
    });
    for (const ShapeChange& change : result_.changes)
      result_.raise(strict_exit_status(change.judgement, request_.search.comparison.judging));
  }

  void add_notes(std::deque<TargetSearch>& searches) {
    Notes& notes = result_.notes;
    for (const Description& description : request_.search.descriptions)
      if (!description.is_built_in && std::ranges::none_of(searches, [&](const TargetSearch& one) {
            return one.search.description() == &description;
          }))
        notes.add(strf("\"{}\" in {} fits none of the shaders that were searched",
                       description.title, description.file.string()));
    if (std::ranges::any_of(searches, [](TargetSearch& one) {
          return one.problem.empty() && !one.search.is_finished();
        }))
      notes.add(
          "the time ran out before every search had ended; the same command goes on with them");
    if (request_.search.comparison.judging.quick)
      notes.add("--quick was given, so variants were checked only on the captured inputs");
    if (result_.gpu_time->speed.verdict == measure::SpeedVerdict::kSlower)
      notes.add("the folder's earlier changes make this workload slower; do not apply it here");
  }

  const OptimizeRequest& request_;
  const Path& folder_;
  const Deadline clock_;
  const ScratchFolder scratch_;
  os::RepeatedStdin input_;
  TrialOptions options_;
  DroppedPipelines dropped_;
  OptimizeResult result_;
};

}  // namespace

OptimizeResult optimize(OptimizeRequest request) {
  complete_request(request);
  if (!request.accepted.empty()) {
    OptimizeResult accepted = accept_suggestions(request);
    if (request.trial.application.empty()) return accepted;
  }
  if (is_optimized_folder(request.output))
    read_optimized(request.output);
  else if (!is_vacant(request.output))
    throw Error::bad_input("{} exists and was not made by `optimize`; name another folder",
                           request.output.string());
  try {
    return Optimizer(request).run();
  } catch (const Error& error) {
    if (os::interruption() != 0) throw Error::could_not("interrupted; the same command resumes");
    if (process::gpu_loss(request.search.comparison.replay.isolation).empty()) throw;
    throw Error::could_not(
        "{}. The same command resumes, and leaves out the candidates that failed", error.what());
  }
}

}  // namespace vkr::commands
