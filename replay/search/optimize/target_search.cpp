#include "replay/search/optimize/target_search.h"

#include <algorithm>
#include <cmath>

#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "replay/inspect/run_capture.h"
#include "replay/model/distinction.h"
#include "replay/process/progress.h"
#include "replay/store/each_capture.h"
#include "replay/worker/protocol/client.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr {
namespace {

// The bounds are an estimate, so no search is starved for their sake.
constexpr double kLeastHope = 0.15;
// What an inferred space finds is only a suggestion, so its search gets less of the time.
constexpr double kWeightOfSuggestions = 0.25;
// A grid that is much smaller no longer fills the GPU, so another variant is likely to be the
// fastest there.
constexpr uint64_t kMostShrinking = 16;
// All of a shape's values are folded only if it takes this share of its band's time.
constexpr double kShareOfDominantClass = 0.5;

// A server may have batched its requests in another way when it was captured.
Target as_captured(Target target, const Capture& capture) {
  measure::DispatchClass& own = target.dispatches;
  for (size_t i = 0; i < std::min(own.push_mask.size(), capture.push_constants.size()); ++i)
    own.push_constants[i] = capture.push_constants[i] & own.push_mask[i];
  return target;
}

// Without a description, only the family shows which push constants stay the same at other sizes.
Bytes range_mask_of(const SizeBand& band, const Description* description) {
  if (description == nullptr || !description->size) return band.family_mask;
  Bytes mask(band.band_mask.size());
  for (const auto& [offset, name] : description->names.push_constants)
    if (offset != description->size->offset && offset + 4 <= mask.size())
      std::fill_n(&mask[offset], 4, band.band_mask[offset]);
  return mask;
}

// The one for the range is first, so that it stands for any other that gives the same code.
std::vector<std::string> foldings_of(const Target& target, const Bytes& range_mask) {
  std::vector<std::string> all;
  if (target.class_share >= kShareOfDominantClass * target.share)
    all = foldings_of_shape(target.dispatches.push_mask);
  if (!folding_of(range_mask).empty()) all.insert(all.begin(), folding_of(range_mask));
  return all;
}

VariantSettings settings_of(const ShapeChange& change) {
  VariantSettings settings;
  for (const ChangedSetting& one : change.settings)
    if (one.id)
      settings.specs.push_back({strf("{}", *one.id), one.new_value});
    else if (one.name == kSubgroupSizeSetting)
      settings.subgroup_size = parse_unsigned(one.new_value).value_or(0);
    else if (one.name == kWorkgroupSizeSetting)
      settings.workgroup_size = parse_groups(one.new_value);
  return settings;
}

bool have_same_guard(const TargetSearch& a, const TargetSearch& b) {
  const measure::DispatchClass& own = a.target.dispatches;
  const measure::DispatchClass& other = b.target.dispatches;
  if (own.shape.pipeline.shader != other.shape.pipeline.shader ||
      specialization_key(own.shape.pipeline.state) !=
          specialization_key(other.shape.pipeline.state))
    return false;
  for (size_t i = 0; i < std::min(a.range_mask.size(), b.range_mask.size()); ++i)
    if ((a.range_mask[i] & b.range_mask[i] & (own.push_constants[i] ^ other.push_constants[i])) !=
        0)
      return false;
  return true;
}

SearchProgress progress_of(TargetSearch& one) {
  const double hope = one.best_score() - 1 + (one.bounds ? one.bounds->most_gain : 1);
  const bool can_step = !one.is_busy && one.problem.empty() && !one.search.is_finished();
  const double weight = can_step && one.search.has_only_guesses_left() ? kWeightOfSuggestions : 1;
  return {.times = one.times,
          .share = one.target.share,
          .hope = weight * std::max(hope, kLeastHope),
          .can_step = can_step,
          .borrows_next = one.borrows_next(),
          .has_finalist = one.has_finalist()};
}

// The application compiles the finalists again, those of one pipeline at the same time.
double time_for_compiling_s(std::deque<TargetSearch>& searches) {
  std::map<PipelineKey, double> longest_s;
  for (TargetSearch& one : searches)
    if (double& own_s = longest_s[one.target.dispatches.shape.pipeline]; one.has_finalist())
      own_s = std::max(own_s, one.slow_compilation_s());
  double total_s = 0;
  for (const auto& [pipeline, own_s] : longest_s) total_s += own_s;
  return total_s;
}

// Constants that suit one size of a problem often suit another. They go to the related targets
// that have gained clearly less.
void share_best(TargetSearch& from, std::deque<TargetSearch>& searches) {
  constexpr double kClearlyBetter = 0.95;
  const VariantSettings& settings = from.search.pool().best()->spec.settings;
  if (settings.empty()) return;
  const Shader best = from.maker.make({.settings = settings});
  for (TargetSearch& other : searches) {
    const bool is_related = from.search.description() != nullptr
                                ? other.search.description() == from.search.description()
                                : other.folder.capture().shader == from.folder.capture().shader;
    if (is_related && from.best_score() < kClearlyBetter * other.best_score())
      other.search.borrow_constants(best);
  }
}

// Returns false if the time ran out.
bool take_step(TargetSearch& one, std::deque<TargetSearch>& searches, Schedule& schedule) {
  const double score_before = one.best_score();
  const double share =
      std::ranges::any_of(searches, &TargetSearch::has_finalist) ? 1 - kShareOfFinalists : 1;
  one.is_busy = true;
  const bool has_ended = schedule.run(
      Schedule::kSearch, [&] { one.step(); }, share);
  one.is_busy = false;
  if (!has_ended) return false;
  if (one.best_score() < std::min(score_before, kPromisingScore)) share_best(one, searches);
  schedule.reserve_for_compiling(time_for_compiling_s(searches));
  process::print_message(strf("{:.0f} s: {}: {}, the best at {:.3f}", schedule.elapsed_s(),
                              one.name, count_text(one.search.pool().size(), "candidate"),
                              one.best_score()));
  return true;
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
  if (one.is_unchecked && one.has_finalist())
    return "the time ran out before its finalist had been checked";
  if (one.best_score() < kPromisingScore && !one.has_finalist())
    return "its gain is too small for the time that the driver takes to compile it";
  const size_t tried = one.search.pool().size();
  if (!one.search.is_finished())
    return strf("the time ran out after {}", count_text(tried, "candidate"));
  if (tried == 0) return "no rewrite applies, and it has no constants that may change";
  return strf("none of {} was right and clearly faster", count_text(tried, "candidate"));
}

}  // namespace

TargetSearch::TargetSearch(Target given, const TargetCapture& capture,
                           const SearchOptions& given_options, const VariantCode& edit,
                           DroppedPipelines& dropped)
    : options(given_options),
      folder(capture.path),
      target(as_captured(std::move(given), folder.capture())),
      has_new_capture(capture.is_new),
      maker(folder, options.comparison.replay.compiler),
      range_mask(range_mask_of(
          target.band, find_description(options.descriptions, folder.capture(), maker.captured()))),
      circumstances{.pushes_vary = target.dispatches.ignores_some_pushes(),
                    .foldings = foldings_of(target, range_mask),
                    .edit = edit,
                    .dropped = &dropped},
      search(folder, maker, options, circumstances) {}

void TargetSearch::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (!process::gpu_loss(options.comparison.replay.isolation).empty()) throw;
    problem = error.what();
  }
}

void TargetSearch::step() {
  constexpr double kBudgetS = 0.02;
  const ComparisonOptions& given = options.comparison;
  RunOptions run_options{.replay = given.replay, .check = given.check, .timing = given.timing};
  run_options.timing.budget_s = kBudgetS;
  if (borrows_next()) return attempt([&] { search.step(); });
  const bool is_first = times.steps == 0;
  const Deadline whole;
  const process::CompilingTime compiling_in_whole;
  attempt([&] {
    if (is_first) {
      const CaptureRun run = run_capture(folder, maker, run_options);
      bounds = run.bounds;
      if (!run.check.passed())
        throw Error::could_not("the captured shader's own output is {}: {}",
                               name_of(run.check.verdict), run.check.reason);
    }
    const Deadline batch;
    const process::CompilingTime compiling;
    search.step();
    times.spent_s += batch.elapsed_s();
    if (!is_first) return;
    times.first_batch_s = times.spent_s;
    times.compiling_s = compiling.elapsed_s();
    times.first_step_s = whole.elapsed_s() - compiling_in_whole.elapsed_s();
  });
  ++times.steps;
}

// The first batch has very few candidates, and they are compiled at the same time.
double TargetSearch::slow_compilation_s() const {
  constexpr double kSlowS = 2;
  return times.compiling_s > kSlowS ? times.compiling_s : 0;
}

double TargetSearch::score_to_beat() const {
  // Of the application's GPU time.
  constexpr double kLeastGainIfSlow = 0.002;
  if (slow_compilation_s() == 0) return kPromisingScore;
  return std::min(kPromisingScore, 1 - kLeastGainIfSlow / target.share);
}

std::vector<VariantSpec> TargetSearch::candidates_like(const ShapeChange& change) try {
  VariantSpec spec{circumstances.edit};
  if (change.rule.basis == Basis::kDescribed) {
    const std::optional<VariantSettings> settings =
        search.description() != nullptr
            ? search.spaces().settings_like(maker.make({.settings = settings_of(change)}))
            : std::nullopt;
    if (!settings) return {};
    spec.settings = *settings;
  } else if (!change.settings.empty()) {
    return {};
  }
  bool folds_values = false;
  for (const AppliedRewrite& one :
       options.tries_rewrites ? change.rewrites : std::vector<AppliedRewrite>())
    if (rewrite_kind(one.name).stage == RewriteKind::kValues)
      folds_values = true;
    else
      spec.rewrites = with_rewrite(spec.rewrites, {one.name, one.value});
  std::vector<VariantSpec> all;
  for (const std::string& value :
       folds_values ? circumstances.foldings : std::vector<std::string>())
    all.emplace_back(spec).rewrites = with_rewrite(spec.rewrites, {"specialize", value});
  if (all.empty() && spec != VariantSpec{spec.code}) all.push_back(spec);
  return all;
} catch (const Error&) {
  os::throw_if_interrupted();
  return {};
}

bool TargetSearch::serves_other_sizes(const VariantSpec& spec) const {
  const Description* description = search.description();
  if (!spec.settings.empty() &&
      (description == nullptr || !(description->size || target.band.has_other_sizes)))
    return false;
  return std::ranges::all_of(spec.rewrites, [&](const Rewrite& one) {
    return rewrite_kind(one.name).stage != RewriteKind::kValues ||
           one.value == folding_of(range_mask);
  });
}

std::string TargetSearch::sizes_text() const {
  constexpr size_t kMostShown = 6;
  const Shader& captured = maker.captured();
  const Description* description = search.description();
  std::vector<std::string> parts;
  for (const spirv::PushConstant& one : captured.interface.push_constants)
    if (!one.name.empty() && (one.type == Scalar::kU32 || one.type == Scalar::kI32) &&
        one.offset + 4 <= captured.push_constants.size() && parts.size() < kMostShown &&
        (description == nullptr || description->names.push_constants.contains(one.offset)))
      parts.push_back(
          strf("{}={}", one.name,
               scalar_text(one.type,
                           bits_of(ByteView(captured.push_constants).subspan(one.offset, 4)))));
  return join(parts, " ");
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

void name_searches(std::deque<TargetSearch>& searches) {
  std::vector<CaptureIdentity> all;
  for (const TargetSearch& one : searches) all.push_back(identity_of(one.folder));
  for (size_t i = 0; i < all.size(); ++i)
    searches[i].name =
        strf("{}, {} groups{}", all[i].name, groups_text(all[i].groups), distinction(all[i], all));
}

void divide_sizes(std::deque<TargetSearch>& searches) {
  for (TargetSearch& one : searches) {
    const SizeRange& seen = one.target.band.seen;
    SizeRange& own = one.own_sizes;
    const uint64_t size = SizeRange::size_of(one.folder.capture().groups);
    own = {std::clamp<uint64_t>(size / kMostShrinking, 1, seen.least)};
    for (const TargetSearch& other : searches) {
      const SizeRange& theirs = other.target.band.seen;
      if (!have_same_guard(one, other)) continue;
      if (*theirs.greatest < seen.least) own.least = std::max(own.least, *theirs.greatest + 1);
      if (theirs.least <= *seen.greatest) continue;
      const auto middle = static_cast<uint64_t>(
          std::sqrt(static_cast<double>(theirs.least) * static_cast<double>(*seen.greatest)));
      own.greatest = std::min(own.greatest.value_or(middle), middle);
    }
  }
}

void search_targets(std::deque<TargetSearch>& searches, Schedule& schedule) {
  // If many slow batches shared the cores, none might end in time.
  constexpr int kCoresOfSlowBatch = 12;
  process::print_activity(strf("searching {}", count_text(searches.size(), "shape")));
  const Deadline stopwatch;
  const auto next_step = [&] {
    std::vector<SearchProgress> all;
    for (TargetSearch& one : searches) all.push_back(progress_of(one));
    return NextStep(std::move(all), stopwatch.elapsed_s(), schedule.planned_s(Schedule::kSearch));
  };
  bool is_cut = false;
  process::run_overlapping([&]() -> std::optional<process::OverlappingJob> {
    const std::optional<size_t> next = is_cut ? std::nullopt : next_step().best();
    if (!next) return std::nullopt;
    const auto step = [&, index = *next] {
      // The job may have waited a long time for the memory that another's capture took.
      if (!is_cut && next_step().allows(index) && !take_step(searches[index], searches, schedule))
        is_cut = true;
    };
    const TargetSearch& one = searches[*next];
    const bool is_slow = one.slow_compilation_s() > 0 && !one.borrows_next();
    return process::OverlappingJob{one.folder.capture(), step, is_slow ? kCoresOfSlowBatch : 1};
  });
}

}  // namespace vkr
