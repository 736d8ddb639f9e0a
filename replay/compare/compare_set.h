// Compares variants on each capture of a set that they apply to.
#pragma once

#include "replay/compare/compare_variants.h"
#include "replay/store/set_variants.h"

namespace vkr {

struct CompareRequest {
  Path path;
  std::vector<VariantSpec> variants;  // If there are none, the edited source is the variant.
  Selector selector;                  // Chooses among the captures of a set.
  ComparisonOptions comparison;
  std::optional<double> max_slowdown;  // As a share: 0.02 is 2%.
  bool keep_history = true;
  // If true, each variant takes the place of all the steps that are chosen, and has bindings of its
  // own.
  bool replaces_steps = false;
  std::vector<std::string> scratch;
};

// Opens the request's captures, and decides which of them its variants apply to.
SetVariants open_for_comparing(const CompareRequest& request, CaptureStore& store);

CompareResult compare_set(const SetVariants& set, const CompareRequest& request);

// Applies --max-slowdown to a variant that has been compared, and returns the exit status.
ExitStatus apply_slowdown_limit(VariantResult& variant, double max_slowdown);

}  // namespace vkr
