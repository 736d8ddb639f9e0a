#include "replay/search/optimize/other_folder.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/search/optimize/rule_checks.h"
#include "replay/search/optimize/smaller_sizes.h"
#include "replay/source/validation.h"
#include "replay/store/each_capture.h"
#include "replay/store/optimized_folder.h"

namespace vkr {
namespace {

// Its `reason` is set if it fails.
Suggestion checked_suggestion(const ShapeChange& theirs, const ShaderRule& rule,
                              TargetSearch& search) {
  Suggestion made{{identity_of(search.folder), theirs.variant, theirs.settings}};
  made.rule = rule.rule;
  made.share = search.target.share;
  made.sizes = search.sizes_text();
  made.edit = theirs.edit;
  made.id = id_of(made);
  // What the folder says of its code's rewrites is not believed.
  const RuledVariant variant{rule, theirs.variant};
  if (rule.code)
    validate_variant(*rule.code, search.maker.captured().spirv, theirs.variant,
                     search.options.comparison.replay.compiler);
  VariantResult result = screen_rule(search, variant, search.maker.captured());
  made.speed = made.replay = result.speed;
  if (result.is_right_and_timed())
    result = check_rules_on(search.folder, {variant}, search.search.comparison()).variants[0];
  made.judgement = result.judgement;
  made.check = result.check;
  made.findings = result.findings;
  if (!may_win(result, search.options.allow_suspect)) made.reason = why_not_ok(made);
  made.gain = made.share * (1 - made.replay.ratio.value_or(1));
  made.not_checked = {"whether it computes the same on every input. Someone else has made it",
                      "the other dispatches to which it applies",
                      "its speed in the application, where it has not run"};
  list_checks(made);
  return made;
}

}  // namespace

OtherFolder::OtherFolder(const Path& folder_or_pack) : folder_(store_.resolve(folder_or_pack)) {
  if (!is_optimized_folder(folder_))
    throw Error::bad_input("--from {} is neither a folder from `optimize` nor a pack of one",
                           folder_or_pack.string());
  try {
    changes_ = read_optimized(folder_).changes;
  } catch (const Error& error) {
    throw Error(error.status(), store_.with_pack_names(error.what()));
  }
}

void OtherFolder::propose_candidates(std::deque<TargetSearch>& searches) const {
  for (TargetSearch& search : searches) {
    const Capture& capture = search.folder.capture();
    for (const ShapeChange& change : changes_)
      if (change.capture.shader == capture.shader ||
          (!capture.name.empty() && change.capture.name == capture.name))
        search.search.try_first(search.candidates_like(change));
  }
}

void OtherFolder::suggest_vouched_changes(std::deque<TargetSearch>& searches, const Path& folder,
                                          OptimizeResult& result) const {
  for (const ShapeChange& theirs : changes_) {
    // The rewrites of an edit are found again once the edit is accepted.
    if (theirs.rule.basis != Basis::kVouched || (theirs.edit.empty() && !theirs.rewrites.empty()) ||
        std::ranges::count(result.changes, theirs.id, &ShapeChange::id) > 0)
      continue;
    const auto search = std::ranges::find_if(searches, [&](const TargetSearch& one) {
      const Capture& capture = one.folder.capture();
      return capture.shader == theirs.capture.shader &&
             theirs.rule.applies_to(shape_key(capture), capture.push_constants);
    });
    const std::string subject = strf("{} for {}, from --from,", theirs.id, theirs.capture.name);
    if (search == searches.end()) {
      result.notes.add(subject + " is for a shader or a shape that was not searched here");
      continue;
    }
    process::print_activity(strf("checking {} for {}", theirs.id, theirs.capture.name));
    try {
      ShaderRule rule = rule_of(folder_, theirs);
      rule.rule.basis.reset();
      Suggestion made = checked_suggestion(theirs, rule, *search);
      if (!made.reason.empty()) {
        result.rejected.push_back(made);
        continue;
      }
      store_code(folder, rule);
      copy_edit(folder_, folder, made);
      std::erase_if(result.suggestions, [&](const Suggestion& old) { return old.id == made.id; });
      result.suggestions.push_back(made);
    } catch (const Error& error) {
      os::throw_if_interrupted();
      result.notes.add(
          strf("{} cannot be used: {}", subject, store_.with_pack_names(error.what())));
    }
  }
}

}  // namespace vkr
