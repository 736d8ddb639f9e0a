// Checks variants and times them against the captured shader, on one capture. This is the core of
// `compare`, `tune`, `pgo` and `try`.
#pragma once

#include "replay/check/judge.h"
#include "replay/compare/slow_compilations.h"
#include "replay/model/comparison.h"
#include "replay/source/variant.h"

namespace vkr {

// For the candidates of a search. Most of them lose, and some may be unsafe to run.
struct ScreeningOptions {
  // A variant fails if it takes half of the timeout to compile.
  bool is_automatic = false;
  // Its output is compared in one run only, which is no proof. OutputCheck::runs is then 1. It
  // fails if it takes far longer to compile than the others.
  bool is_brief = false;
  // If set, it gains the variants that took too long to compile. Those that it has fail at once.
  DroppedPipelines* dropped = nullptr;
  // A variant runs as it is only after it has passed the CandidateGuard.
  bool guards = false;
};

struct ComparisonOptions {
  ReplayOptions replay;
  CheckOptions check;
  TimingOptions timing;
  measure::PairedTimingRules rules;
  IsaOptions isa;
  JudgingOptions judging;
  ScreeningOptions screening;
};

// The result has the variants in the order given. A variant that does not compile, or that crashes
// or hangs the driver, gets an error, and the others still get their results.
Comparison compare_variants(const CaptureFolder& folder, VariantMaker& maker,
                            const std::vector<VariantSpec>& specs,
                            const ComparisonOptions& options);

// The same checks for variants that are built already, with no times.
Comparison check_shaders(const CaptureFolder& folder, const Shader& captured,
                         const std::vector<Shader>& shaders, ComparisonOptions options);

// As compare_variants(), for variants with bindings of their own, in place of all the steps of
// `folder`. `scratch` has the values of --scratch.
Comparison compare_in_place_of_steps(const CaptureFolder& folder,
                                     const std::vector<VariantSpec>& specs,
                                     const std::vector<std::string>& scratch,
                                     const ComparisonOptions& options);

// As compare_variants(), without the checks on other inputs, for the many candidates of a search.
// Its finalists must still go through compare_variants().
Comparison screen_variants(const CaptureFolder& folder, VariantMaker& maker,
                           const std::vector<VariantSpec>& specs, const ComparisonOptions& options);

// The same, for a variant that is built already.
Comparison screen_shader(const CaptureFolder& folder, const Shader& captured, const Shader& shader,
                         const ComparisonOptions& options);

// Whether a search may pick the variant as its winner, if it is faster.
inline bool may_win(const Judgement& judgement, bool allow_suspect) {
  return judgement.status == VariantStatus::kOk ||
         (allow_suspect && judgement.status == VariantStatus::kSuspect);
}
inline bool may_win(const VariantResult& variant, bool allow_suspect) {
  return may_win(variant.judgement, allow_suspect);
}

}  // namespace vkr
