#include "replay/compare/timing_round.h"

#include "common/base/parallel.h"
#include "replay/check/candidate_guard.h"
#include "replay/check/output/checker.h"
#include "replay/compare/slow_compilations.h"
#include "replay/worker/replay_facts.h"
#include "replay/worker/timing/interleaved_timing.h"

namespace vkr {
namespace {

std::vector<const Shader*> all_shaders(const Shader& captured,
                                       const std::vector<VariantToRun>& variants) {
  std::vector<const Shader*> shaders;
  for (const VariantToRun& variant : variants) shaders.push_back(&variant.shader);
  shaders.push_back(&captured);
  return shaders;
}

class TimingRound {
 public:
  TimingRound(const CaptureFolder& folder, const Shader& captured,
              const std::vector<VariantToRun>& variants, const ComparisonOptions& options)
      : options_(options),
        captured_(captured),
        variants_(variants),
        replayer_(folder, options.replay, all_shaders(captured, variants)),
        baseline_(replayer_.build(captured, options.isa.wanted())),
        programs_(variants.size()) {
    if (const std::string why = why_untimeable(replayer_.replay_device()); !why.empty())
      throw Error::could_not("nothing can be compared: {}", why);
    if (options.check.enabled) checker_.emplace(replayer_, baseline_, options.check);
    effects_ = checker_ ? checker_->effects()
                        : MemoryEffects::of(baseline_, find_footprint(replayer_, baseline_));
    for (const VariantToRun& variant : variants) result_.variants.push_back(variant.known);
  }

  Comparison run(const process::Report<RoundMessage>& report) {
    // The guard's runs must not come between the runs that building a variant may need.
    const auto needs_guard = [&](const VariantToRun& variant) {
      return options_.screening.guards && !has_same_accesses(variant.shader, captured_);
    };
    if (std::ranges::any_of(variants_, needs_guard)) {
      const CandidateGuard guard(replayer_, baseline_.shader, options_.replay.compiler);
      compile_all(variants_.size(), [&](size_t i) {
        if (needs_guard(variants_[i])) run_guarded(i, guard);
      });
    }
    const bool checks_stores = checker_ && !options_.screening.is_brief;
    compile_all(variants_.size() * (checks_stores ? 2 : 1), [&](size_t i) {
      if (i < variants_.size())
        build(i);
      else
        precompile_store_check(replayer_, variants_[i - variants_.size()].shader);
    });
    std::vector<const Program*> timed{&baseline_};
    std::vector<size_t> indices;
    for (size_t i = 0; i < variants_.size(); ++i)
      if (programs_[i] && check_output(i, report)) {
        timed.push_back(&*programs_[i]);
        indices.push_back(i);
      }
    const InterleavedTimes times =
        time_interleaved(replayer_, timed, effects_, timing_options(), options_.rules);
    for (size_t i = 0; i < indices.size(); ++i)
      record_time(result_.variants[indices[i]], times.times[i + 1], times.paired_timings[i]);

    result_.device = device_name(replayer_.replay_device().physical());
    result_.baseline = {
        checker_ ? checker_->original_check() : OutputCheck::not_checked(kCheckNotAskedFor),
        times.times[0],
        describe_pipeline(replayer_.device(), baseline_.pipeline, options_.isa.wanted())};
    result_.notes.add(replayer_.replay_device().notes);
    result_.notes.add(baseline_.shader.notes);
    result_.timing = describe_timing(replayer_, times.conditions, options_.timing,
                                     times.times[0].median, result_.notes);
    return std::move(result_);
  }

 private:
  // A GPU's times are so steady that a few rounds rank the candidates of a search.
  TimingOptions timing_options() const {
    constexpr double kScreeningOnGpuS = 0.15;
    TimingOptions timing = options_.timing;
    if (options_.screening.is_automatic && !replayer_.replay_device().physical().is_cpu())
      timing.budget_s = std::min(timing.budget_s.value_or(HUGE_VAL), kScreeningOnGpuS);
    return timing;
  }

  // Item `i` is for the variant `i % variants_.size()`.
  void compile_all(size_t count, const std::function<void(size_t)>& compile) const {
    const auto attributed = [&](size_t i) {
      const process::FailureAttribution attribution(i % variants_.size());
      compile(i);
    };
    if (!options_.screening.is_automatic) return parallel_for(count, attributed);
    // After a timeout, each variant that was compiling would get the whole time again on its own.
    CompilePatience patience{.most_s = options_.replay.isolation.timeout_s / 2};
    // A full check also compiles instrumented shaders, to which the median does not apply.
    if (!options_.screening.is_brief) patience.least_s = patience.most_s;
    compile_unless_slow(count, attributed, patience);
  }

  void run_guarded(size_t i, const CandidateGuard& guard) {
    try {
      replayer_.replay_device().adapt(variants_[i].shader);
      guard.expect_safe(variants_[i].shader);
    } catch (const Error& error) {
      result_.variants[i].fail(Failure::of(error));
    }
  }

  void build(size_t i) {
    VariantResult& variant = result_.variants[i];
    if (variant.error) return;
    try {
      replayer_.replay_device().adapt(variants_[i].shader);
    } catch (const Error& error) {
      return variant.fail(Failure::of(error));
    }
    const Program& program =
        programs_[i].emplace(replayer_.build(variants_[i].shader, options_.isa.wanted()));
    variant.compiled =
        describe_pipeline(replayer_.device(), program.pipeline, options_.isa.wanted());
    variant.notes.add(program.shader.notes);
  }

  // Returns whether the variant is to be timed. A wrong variant's time would mean nothing.
  bool check_output(size_t i, const process::Report<RoundMessage>& report) {
    const process::FailureAttribution attribution(i);
    VariantResult& variant = result_.variants[i];
    const Program& program = *programs_[i];
    if (!checker_)
      variant.check = OutputCheck::not_checked(kCheckNotAskedFor);
    else if (options_.screening.is_brief)
      variant.check = checker_->check_briefly(program, effects_.stale);
    else
      variant.check = checker_->check(program);
    report({i, variant.check});
    if (variant.check.verdict == OutputVerdict::kDiffers) {
      variant.unsure_cause = UnsureCause::kWrongOutput;
      return false;
    }
    // Only a variant that passed is known to write no more than the captured shader.
    if (!variant.check.passed())
      effects_.add(MemoryEffects::of(program, find_footprint(replayer_, program)));
    return true;
  }

  void record_time(VariantResult& variant, const measure::Summary& time,
                   const measure::PairedTiming& paired) const {
    if (paired.rounds() == 0) {
      variant.unsure_cause = UnsureCause::kBelowClockTick;
      return;
    }
    variant.speed = TimeRatio::of(paired);
    variant.time = time;
    variant.rounds = paired.rounds();
    if (variant.speed.verdict == measure::SpeedVerdict::kUnsure) {
      variant.unsure_cause = UnsureCause::kSamplingEnded;
    } else if (variant.speed.is_faster() && checker_ && !variant.check.passed()) {
      variant.speed.verdict = measure::SpeedVerdict::kUnsure;
      variant.unsure_cause = UnsureCause::kOutputUnproved;
    }
  }

  const ComparisonOptions& options_;
  const Shader& captured_;
  const std::vector<VariantToRun>& variants_;
  Replayer replayer_;
  Program baseline_;
  std::optional<Checker> checker_;
  MemoryEffects effects_;
  std::vector<std::optional<Program>> programs_;
  Comparison result_;
};

}  // namespace

void TimeVariants::run(const process::Report<RoundMessage>& report) const {
  TimingRound round(folder, captured, variants, options);
  report({});
  report({.result = round.run(report)});
}

}  // namespace vkr
