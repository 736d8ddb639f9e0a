// Checks rules on dispatches of the workload to which they apply. A search sees only one of those.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/compare/compare_variants.h"
#include "replay/model/optimize.h"
#include "replay/search/optimize/workload.h"

namespace vkr {

struct RuleToCheck {
  RuledVariant variant;
  ComparisonOptions options;
  std::optional<SampledDispatch> known_dispatch;  // It has been checked on this one already.

  // These are set by the check.
  uint64_t dispatches = 0;  // On how many it ran.
  // The worst result, and the occurrence that gave it.
  std::optional<VariantResult> worst;
  uint64_t worst_occurrence = 0;
  std::string problem;  // Why a dispatch could not be checked.
  // The dispatches that were left out, for lack of time or because the run had others.
  uint64_t left_out = 0;
};

// Runs the application to capture a sample of the dispatches of each rule, and compares what the
// rule would run with the application's output there. Once `planned_s` has passed, it goes on only
// until each rule has had the ends of its range. It may be interrupted by os::finish_within().
void check_rules(std::vector<RuleToCheck>& rules, const Workload& workload,
                 const TrialOptions& options, const Path& scratch_parent, double planned_s);

// Adds what check_rules() found to the change's checks, as the check `dispatches`.
void take_dispatches(const RuleToCheck& checked, ShapeChange& change);
// Why a change whose status is not `ok` is rejected.
std::string why_not_ok(const ShapeChange& change);

}  // namespace vkr
