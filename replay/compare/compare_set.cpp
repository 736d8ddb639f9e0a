#include "replay/compare/compare_set.h"

#include <algorithm>

#include "replay/compare/prediction.h"
#include "replay/compare/record_run.h"
#include "replay/inspect/stats/isa_writer.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

ComparisonOptions options_for(const CompareRequest& request, const CaptureSet& set) {
  ComparisonOptions options = request.comparison;
  if (set.captures.size() > 1) options.judging.among_other_shapes = true;
  if (!request.max_slowdown) return options;
  options.rules.limit = 1 + *request.max_slowdown;
  // A variant that counts as "the same" must be within the limit. No measurement can show a
  // difference to be within 0, so that limit keeps the default threshold.
  options.rules.threshold = std::min(
      options.rules.threshold,
      *request.max_slowdown > 0 ? *request.max_slowdown : measure::PairedTimingRules().threshold);
  return options;
}

Comparison compare_on_capture(const CaptureSet& set, const CaptureFolder& folder,
                              VariantMaker& maker, const CompareRequest& request, IsaWriter& isa) {
  if (request.variants.empty() && maker.source() == nullptr)
    throw Error::bad_input(
        "no variant is given; name one (--spirv, --glsl, --spec and so on), or run `vkreplay "
        "source {}` and edit",
        shell_word(folder.path().string()));
  const std::vector<VariantSpec> specs = or_edited(request.variants);
  Comparison result =
      request.replaces_steps
          ? compare_in_place_of_steps(folder, specs, request.scratch, options_for(request, set))
          : compare_variants(folder, maker, specs, options_for(request, set));
  const std::string& name = result.capture.name;
  const std::string assembly =
      result.baseline ? isa.add(result.baseline->compiled, name + ", captured") : "";
  for (size_t i = 0; i < specs.size(); ++i) {
    VariantResult& variant = result.variants[i];
    isa.add_variant(variant.compiled, strf("{}, {}", name, variant.label), assembly);
    if (!request.replaces_steps && variant.shader == folder.capture().shader &&
        specs[i].code.is_compiled())
      variant.notes.add("it compiles to the captured SPIR-V, byte for byte");
    if (request.max_slowdown) result.raise(apply_slowdown_limit(variant, *request.max_slowdown));
  }
  if (request.keep_history && result.baseline) record_run(set, folder, maker, specs, result);
  return result;
}

}  // namespace

// Only a measured slowdown breaks the limit. But while the interval reaches past the limit, a CI
// job must not pass either.
ExitStatus apply_slowdown_limit(VariantResult& variant, double max_slowdown) {
  using measure::SpeedVerdict;
  const TimeRatio& speed = variant.speed;
  if (!speed.ratio) return variant.check.verdict == OutputVerdict::kDiffers ? kFine : kCouldNot;
  const double limit = 1 + max_slowdown;
  if (speed.verdict == SpeedVerdict::kSlower && *speed.ratio > limit) {
    variant.within_limit = false;
    variant.notes.add(strf("it is over the limit of {:g}% slower", 100 * max_slowdown));
    return kDiffers;
  }
  if (speed.verdict == SpeedVerdict::kSame || (speed.interval && speed.interval->high <= limit)) {
    variant.within_limit = true;
    return kFine;
  }
  variant.within_limit = NotMeasured{"sampling ended before it could tell"};
  variant.notes.add(
      "it is not known to be within --max-slowdown; more rounds may tell (--budget, --iterations)");
  return kCouldNot;
}

SetVariants open_for_comparing(const CompareRequest& request, CaptureStore& store) {
  const CaptureSet set =
      request.replaces_steps ? store.open(request.path) : store.open_each_step(request.path);
  if (request.replaces_steps && set.is_set)
    throw Error::bad_input("a variant in place of steps takes one capture, and {} is a set",
                           request.path.string());
  return {set, or_edited(request.variants), request.selector, request.comparison.replay};
}

CompareResult compare_set(const SetVariants& set, const CompareRequest& request) {
  IsaWriter isa(request.comparison.isa);
  Predictor predictor;
  CompareResult result{for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    Comparison one = compare_on_capture(set.captures(), folder, maker, request, isa);
    predictor.add(folder.capture(), one.variants);
    return one;
  })};
  if (!request.replaces_steps) result.predictions = predictor.predictions(result.has_errors());
  result.isa_file = isa.finish(result, result.top_notes());
  return result;
}

}  // namespace vkr
