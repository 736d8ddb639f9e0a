// Turns a candidate of a search into a change: the rule for the layer, and what the user is told.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/search/optimize/target_search.h"

namespace vkr {

struct Finalist {
  TargetSearch* search = nullptr;
  VariantSpec spec;
  ShapeChange change;
  ShaderRule rule;
};

Finalist make_finalist(TargetSearch& search, const VariantSpec& spec, const Workload& workload);
// For a finalist without a basis that has passed all its checks.
Suggestion make_suggestion(const Finalist& finalist);

// Makes the suggestion with that id a change that the user vouches for. With `everywhere`, it
// applies to every dispatch of its pipeline. Throws if there is no such suggestion.
void accept_suggestion(OptimizeResult& folder, const std::string& id, bool everywhere);

// The first rule that matches applies, so those for one shape must come first.
void put_narrowest_first(std::vector<ShapeChange>& changes);

// Whether the two rules are for the same dispatches.
bool is_for_same_dispatches(const ShapeChange& a, const ShapeChange& b);

}  // namespace vkr
