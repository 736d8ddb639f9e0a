#include "replay/search/optimize/target_search.h"

#include <algorithm>

#include "replay/inspect/run_capture.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

// The bounds are an estimate, so no search is starved for their sake.
constexpr double kLeastHope = 0.15;
// What an inferred space finds is only a suggestion, so its search gets less of the time.
constexpr double kWeightOfSuggestions = 0.25;

// What the target may still gain, for each second that it has had. A target that has had none comes
// first.
double priority_of(TargetSearch& one) {
  if (!one.problem.empty() || one.search.is_finished()) return 0;
  if (one.steps == 0) return 1e6 * one.target.share;
  const double hope = one.best_score() - 1 + (one.bounds ? one.bounds->most_gain : 1);
  const double weight = one.search.has_only_guesses_left() ? kWeightOfSuggestions : 1;
  return weight * one.target.share * std::max(hope, kLeastHope) / (one.spent_s + 0.1);
}

double time_for_finalists_s(std::deque<TargetSearch>& searches) {
  double total_s = 0;
  for (TargetSearch& one : searches)
    if (one.best_score() < kPromisingScore) total_s += one.step_s() + 1;
  return total_s;
}

// Constants that suit one size of a problem often suit another.
void share_best(TargetSearch& from, std::deque<TargetSearch>& searches) {
  const VariantSettings& settings = from.search.pool().best()->spec.settings;
  if (settings.empty()) return;
  const Shader best = from.maker.make({.settings = settings});
  for (TargetSearch& other : searches) {
    const bool is_related = from.search.description() != nullptr
                                ? other.search.description() == from.search.description()
                                : other.folder.capture().shader == from.folder.capture().shader;
    if (is_related && &other != &from) other.search.spaces().suggest(best);
  }
}

std::string why_unchanged(TargetSearch& one, const OptimizeResult& result) {
  const Capture& capture = one.folder.capture();
  const auto is_own = [&](const ShapeChange& change) {
    return change.capture.shader == capture.shader &&
           change.rule.applies_to(shape_key(capture), capture.push_constants);
  };
  if (std::ranges::any_of(result.changes, is_own)) return "";
  if (!one.problem.empty()) return one.problem;
  if (std::ranges::any_of(result.suggestions, is_own))
    return "what is faster has no basis, and is a suggestion";
  if (const auto rejected =
          std::ranges::find_if(result.rejected.rbegin(), result.rejected.rend(), is_own);
      rejected != result.rejected.rend())
    return "its finalist was rejected: " + rejected->reason;
  const size_t tried = one.search.pool().size();
  if (!one.search.is_finished())
    return strf("the time ran out after {}", count_text(tried, "candidate"));
  if (tried == 0) return "no rewrite applies, and it has no constants that may change";
  return strf("none of {} was right and clearly faster", count_text(tried, "candidate"));
}

}  // namespace

TargetSearch::TargetSearch(const Target& given, const TargetCapture& capture,
                           const SearchOptions& given_options, DroppedPipelines& dropped)
    : target(given),
      options(given_options),
      folder(capture.path),
      has_new_capture(capture.is_new),
      maker(folder, options.comparison.replay.compiler),
      search(folder, maker, options,
             {.push_mask =
                  given.dispatches.ignores_some_pushes() ? given.dispatches.push_mask : Bytes(),
              .dropped = &dropped}) {}

void TargetSearch::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (!process::gpu_loss(options.comparison.replay.isolation).empty()) throw;
    problem = error.what();
  }
}

void TargetSearch::examine() {
  constexpr double kBudgetS = 0.1;
  const ComparisonOptions& given = options.comparison;
  RunOptions run_options{.replay = given.replay, .check = given.check, .timing = given.timing};
  run_options.timing.budget_s = kBudgetS;
  attempt([&] {
    const CaptureRun run = run_capture(folder, maker, run_options);
    bounds = run.bounds;
    if (!run.check.passed())
      problem = strf("the captured shader's own output is {}: {}", name_of(run.check.verdict),
                     run.check.reason);
  });
}

SearchedShape TargetSearch::describe(const OptimizeResult& result) {
  CandidatePool& pool = search.pool();
  SearchedShape shape{identity_of(folder), target.count, target.share, bounds};
  if (search.description() != nullptr) shape.description = search.description()->title;
  shape.candidates = pool.size();
  shape.resumed = pool.resumed();
  shape.exhaustive = search.was_exhaustive();
  if (pool.best() != nullptr) shape.best_ratio = pool.best()->result.speed.ratio;
  shape.notes = search.notes();
  if (const std::vector<TriedCandidate*> all = search.pool().ranked();
      pool.best() == nullptr && !all.empty() && all[0]->result.error)
    shape.notes.add(strf("no candidate was right; {} failed: {}", all[0]->spec.label(),
                         all[0]->result.error->message));
  if (!problem.empty()) shape.notes.add(problem);
  shape.refusals = search.refusals().all();
  shape.reason = why_unchanged(*this, result);
  return shape;
}

void search_targets(std::deque<TargetSearch>& searches, const Deadline& clock, double limit_s) {
  // With a short limit, the costliest target still gets two batches.
  constexpr size_t kLeastSteps = 2;
  while (!searches.empty()) {
    const auto is_out_of_time = [&](const TargetSearch& one) {
      return clock.elapsed_s() + one.step_s() + time_for_finalists_s(searches) > limit_s;
    };
    TargetSearch* next = &*std::ranges::max_element(searches, {}, priority_of);
    if (is_out_of_time(*next)) next = searches[0].steps < kLeastSteps ? &searches.front() : nullptr;
    if (next == nullptr || priority_of(*next) == 0) return;
    TargetSearch& one = *next;
    const double score_before = one.best_score();
    const Deadline stopwatch;
    one.attempt([&] { one.search.step(); });
    one.spent_s += stopwatch.elapsed_s();
    ++one.steps;
    if (one.best_score() < std::min(score_before, kPromisingScore)) share_best(one, searches);
    const Capture& capture = one.folder.capture();
    process::print_message(
        strf("{:.0f} s: {}, {} groups: {}, the best at {:.3f}", clock.elapsed_s(),
             display_name(capture), groups_text(capture.groups),
             count_text(one.search.pool().size(), "candidate"), one.best_score()));
  }
}

}  // namespace vkr
