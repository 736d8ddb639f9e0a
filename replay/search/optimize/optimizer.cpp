#include "replay/search/optimize/optimizer.h"

#include <algorithm>

#include "common/os/deadline.h"
#include "common/os/lock.h"
#include "common/os/process_tree.h"
#include "common/os/program_name.h"
#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/search/optimize/application_choice.h"
#include "replay/search/optimize/earlier_changes.h"
#include "replay/search/optimize/final_measurement.h"
#include "replay/search/optimize/other_folder.h"
#include "replay/store/optimized_folder.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

// A short limit is better spent on a few targets than on capturing many.
constexpr double kSecondsPerTarget = 3;
constexpr double kMostTargets = 48;
// If profiling takes more of the time than this, too little is left for the other runs.
constexpr double kShareOfProfiling = 0.6;
constexpr double kShareOfCapturing = 0.15;
constexpr double kShareOfPipelineTimes = 0.2;

class Optimizer {
 public:
  explicit Optimizer(const OptimizerOptions& request)
      : request_(request),
        folder_(request.output),
        options_(request.trial),
        schedule_(*request.time_limit_s,
                  1 + (options_.lifetime.is_ended_by_us() ? os::kTimeToExitS : 0.5),
                  [this] { return clock_.elapsed_s(); }) {
    options_.input = &input_;
    options_.unattended_log = scratch_.path() / "output";
    result_.output = folder_.string();
    result_.application = {os::program_name(options_.application)};
    result_.tolerance = tolerance_options(request.search.comparison.check);
    if (!request.from.empty()) other_folder_.emplace(request.from);
  }

  OptimizeResult run() {
    Workload workload = profile();
    make_folders(folder_);
    const os::WriteLock lock(folder_);
    open_folder(workload.device());
    const bool can_finish = schedule_.reserve(workload.cost(), options_.times_wall);
    check_earlier_changes(folder_, workload, options_, request_.search, schedule_, result_);
    if (!result_.rejected.empty()) write_optimized(folder_, result_);
    open_searches(workload);
    // The application runs no suggestion, so it needs no time for those.
    if (!may_change()) schedule_.reserve({}, false);
    if (other_folder_) {
      other_folder_->propose_candidates(searches_);
      schedule_.run(Schedule::kSearch,
                    [&] { other_folder_->suggest_vouched_changes(searches_, folder_, result_); });
    }
    search_targets(searches_, schedule_);
    if (can_finish || !may_change()) {
      choose_changes(workload);
    } else {
      schedule_.note_cut();
      result_.notes.add(
          strf("a run of the application takes {:.1f} s, so no change could be tried in it. Give "
               "it less "
               "work, or --time-limit {}",
               workload.cost().start_s + workload.cost().run_s,
               Schedule::sufficient_limit_s(workload.cost())));
    }
    for (TargetSearch& search : searches_) result_.shapes.push_back(search.describe(result_));
    std::ranges::stable_sort(result_.shapes, std::greater(), &SearchedShape::share);
    conclude();
    write_optimized(folder_, result_);
    return std::move(result_);
  }

 private:
  Workload profile() {
    std::optional<Workload> workload;
    if (schedule_.run(
            Schedule::kPreparing, [&] { workload.emplace(options_); }, kShareOfProfiling))
      return std::move(*workload);
    const std::string program = os::program_name(options_.application);
    if (options_.lifetime.has_load())
      throw Error::could_not(
          "{} had not served --load in two starts after {:.0f} s. See that the command succeeds "
          "once the server is ready, or give it less work or a longer --time-limit",
          program, clock_.elapsed_s());
    throw Error::could_not(
        "{} had not ended three runs after {:.0f} s. {}Give it less work, or a longer --time-limit",
        program, clock_.elapsed_s(),
        options_.lifetime.duration_s
            ? ""
            : "If it does not end by itself, give --load COMMAND for a server, or --duration "
              "SECONDS. ");
  }

  void open_folder(const DeviceInfo& device) {
    result_.device = device_name(device);
    const DeviceTie own = DeviceTie::of(device);
    OptimizeResult earlier =
        is_optimized_folder(folder_) ? open_optimized_for_writing(folder_) : result_;
    const std::optional<DeviceTie> tie = read_device_tie(folder_);
    const DeviceName& named = earlier.device;
    if (tie ? *tie != own : named != result_.device)
      throw Error::bad_input(
          "{0} is for {1}, and the application ran on {2}; name another folder, and give --from "
          "{0}",
          folder_.string(),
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

  // The user's code that takes the place of the target's shader in every dispatch, if there is any.
  VariantCode edit_for(const Target& target) const {
    const std::string& shader = target.dispatches.shape.pipeline.shader;
    for (const ShapeChange& change : result_.changes)
      if (const Path file = code_file(folder_, shader, change.rule);
          change.capture.shader == shader && file.stem() == shader)
        return {.source = VariantCode::kSpirv, .file = file, .as_it_is = true};
    return {};
  }

  void open_searches(Workload& workload) {
    const double wanted = std::max(*request_.time_limit_s / kSecondsPerTarget,
                                   other_folder_ ? static_cast<double>(other_folder_->size()) : 0);
    const std::vector<Target> targets = workload.costliest(
        request_.selector,
        static_cast<size_t>(std::clamp<double>(wanted, kLeastTargets, kMostTargets)));
    if (targets.empty())
      throw Error::could_not("none of the application's timed dispatches matches {}",
                             request_.selector.describe());
    std::vector<Measured<TargetCapture>> captures(targets.size(), NotMeasured{kNoTimeForCapture});
    schedule_.run(Schedule::kPreparing, [&] {
      captures = capture_targets(targets, workload, options_, request_.search.comparison.replay,
                                 optimized_captures(folder_),
                                 kShareOfCapturing * schedule_.planned_s(Schedule::kSearch));
    });
    for (size_t i = 0; i < targets.size(); ++i) {
      if (captures[i]) {
        searches_.emplace_back(targets[i], *captures[i], request_.search, edit_for(targets[i]),
                               dropped_);
        continue;
      }
      const auto& [pipeline, groups] = targets[i].dispatches.shape;
      SearchedShape& shape = result_.shapes.emplace_back(SearchedShape{
          {"", pipeline.name.empty() ? pipeline.shader : pipeline.name, pipeline.shader, groups},
          targets[i].count,
          targets[i].share});
      shape.reason = "not searched, because " + captures[i].why_not;
      shape.notes.add(shape.reason);
      if (captures[i].why_not == kNoTimeForCapture) {
        schedule_.note_cut();
        continue;
      }
      process::print_message(strf("{}: {}", shape.capture.name, shape.reason));
      if (why_no_rule_fits(targets[i].dispatches.shape).empty()) failed_share_ += targets[i].share;
    }
    name_searches(searches_);
    divide_sizes(searches_);
  }

  bool may_change() const {
    return request_.search.tries_rewrites || !result_.changes.empty() ||
           std::ranges::any_of(searches_, [](const TargetSearch& one) {
             return one.search.description() != nullptr;
           });
  }

  // A stage that the time limit interrupts may hide this.
  void throw_if_gpu_is_lost() const {
    if (const std::string loss = process::gpu_loss(request_.search.comparison.replay.isolation);
        !loss.empty())
      throw Error(kCouldNot, loss);
  }

  void choose_changes(Workload& workload) {
    Finalists finalists = pick_finalists(searches_, workload, result_.changes, schedule_);
    throw_if_gpu_is_lost();
    check_on_other_dispatches(finalists, workload, options_, optimized_captures(folder_),
                              schedule_);
    throw_if_gpu_is_lost();
    keep_suggestions(finalists);
    choose_in_application(finalists, workload, options_, rules_with({}), schedule_);
    os::finish_within(
        kShareOfPipelineTimes * (schedule_.most_s(Schedule::kConfirmation) -
                                 4 * workload.cost().run_s - 3 * workload.cost().start_s),
        [&] { time_on_whole_pipelines(finalists, searches_); });
    throw_if_gpu_is_lost();
    measure_and_keep(finalists, workload);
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
    put_narrowest_first(rules);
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

  std::string why_not_confirmed() const {
    if (!result_.gpu_time) return "the time ran out before fresh runs could confirm the gain";
    return strf(
        "fresh runs of the application did not confirm the gain. Its time ratios were {:.3f} "
        "on the GPU and {:.3f} with the host's work",
        result_.gpu_time->speed.ratio.value_or(1),
        result_.running_time.value_or(*result_.gpu_time).speed.ratio.value_or(1));
  }

  void measure_and_keep(Finalists& finalists, const Workload& workload) {
    std::vector<Finalist>& winners = finalists.left;
    const auto measure = [&] {
      return measure_afresh(rules_with(winners), workload, options_, schedule_, result_);
    };
    has_gain_ = measure();
    if (!has_gain_ && !winners.empty()) {
      for (Finalist& winner : winners) winner.change.reason = why_not_confirmed();
      finalists.drop_rejected();
      has_gain_ = measure();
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

  void conclude() {
    Notes& notes = result_.notes;
    double searched_share = 0;
    bool is_unfinished = schedule_.was_cut();
    for (TargetSearch& one : searches_) {
      const bool has_failed = !one.problem.empty() && one.search.pool().size() == 0;
      (has_failed ? failed_share_ : searched_share) += one.target.share;
      is_unfinished = is_unfinished || (one.problem.empty() && !one.search.is_finished());
    }
    const bool has_tried = std::ranges::any_of(result_.shapes, &SearchedShape::candidates);
    if (has_gain_) {
      result_.outcome = OptimizeOutcome::kFaster;
    } else if (failed_share_ > searched_share) {
      result_.outcome = OptimizeOutcome::kNothingToTry;
      result_.raise(kCouldNot);
    } else if (is_unfinished) {
      result_.outcome = OptimizeOutcome::kOutOfTime;
    } else {
      result_.outcome = has_tried ? OptimizeOutcome::kNothingHelps : OptimizeOutcome::kNothingToTry;
    }
    for (const Description& description : request_.search.descriptions)
      if (!description.is_built_in && std::ranges::none_of(searches_, [&](const TargetSearch& one) {
            return one.search.description() == &description;
          }))
        notes.add(strf("\"{}\" in {} fits none of the shaders that were searched",
                       description.title, description.file.string()));
    if (is_unfinished)
      notes.add(
          "the time ran out before every search had ended; the same command goes on with them");
    if (request_.search.comparison.judging.quick)
      notes.add("--quick was given, so variants were checked only on the captured inputs");
    if (result_.gpu_time && result_.gpu_time->speed.verdict == measure::SpeedVerdict::kSlower)
      notes.add("the folder's earlier changes make this workload slower; do not apply it here");
  }

  const OptimizerOptions& request_;
  const Path& folder_;
  const Deadline clock_;
  const process::Heartbeat heartbeat_;
  const ScratchFolder scratch_;
  os::RepeatedStdin input_;
  TrialOptions options_;
  Schedule schedule_;
  std::optional<OtherFolder> other_folder_;
  DroppedPipelines dropped_;
  std::deque<TargetSearch> searches_;
  double failed_share_ = 0;  // Of the targets that an error has kept from being searched.
  bool has_gain_ = false;
  OptimizeResult result_;
};

}  // namespace

OptimizeResult run_optimizer(OptimizerOptions options) {
  // The application has the last word, so a finalist's time in replay need not be precise.
  constexpr double kBudgetS = 1;
  TimingOptions& timing = options.search.comparison.timing;
  timing.budget_s = timing.budget_s.value_or(kBudgetS);
  timing.warm_up = WarmUp::kIfSlow;
  const ScratchFolder pipeline_caches;
  options.search.comparison.replay.pipeline_caches = pipeline_caches.path();
  return Optimizer(options).run();
}

}  // namespace vkr
