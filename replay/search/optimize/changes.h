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

// Without a range, the change is for the one shape that was searched.
Finalist make_finalist(TargetSearch& search, const VariantSpec& spec, const Workload& workload,
                       const std::optional<SizeRange>& range);
// Adds each check of its judgement to `checked` or to `not_checked`.
void list_checks(Suggestion& suggestion);
// For a finalist without a basis that has passed all its checks.
Suggestion make_suggestion(const Finalist& finalist);

// Makes the suggestion with that id a change that the user vouches for. With `everywhere`, it
// applies to every dispatch of its pipeline. Throws if there is no such suggestion.
void accept_suggestion(const Path& path, OptimizeResult& folder, const std::string& id,
                       bool everywhere);

}  // namespace vkr
