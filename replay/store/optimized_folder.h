// The folder that `optimize` writes. It is a folder for VKREPLAY_REPLACE, and also holds the last
// result. It is made to be passed on, so the captures lie beside it. docs/optimize.md lists its
// files.
#pragma once

#include <algorithm>

#include "common/format/replace_folder.h"
#include "replay/model/optimize.h"

namespace vkr {

constexpr const char* kChangesFile = "changes.md";

bool is_optimized_folder(const Path& folder);
// The set of the folder's captures, which need not exist.
Path optimized_captures(const Path& folder);
// Version 1 kept the captures in the folder. This moves them to their place beside it.
void move_captures_out(const Path& folder);
inline Path draft_file(const Path& folder, const Suggestion& suggestion) {
  return folder / "suggestions" / (suggestion.id + ".json");
}

OptimizeResult read_optimized(const Path& folder);
// Throws if the user has edited or added a rule or a shader, since what is written from the result
// would not have it.
void expect_no_edited_rules(const Path& folder);
// Checks that, copies each rule file that cannot be read to NAME.old, and reads the result. The
// caller holds the folder's lock.
OptimizeResult open_optimized_for_writing(const Path& folder);
// Writes the result, the rules of its changes and the drafts of its suggestions. Rules and code
// that it no longer has are removed. The code of each must be in the folder already. The
// values of outputs are left out.
void write_optimized(const Path& folder, OptimizeResult result);

// Adds changes that the user has made or accepted, with their code. An earlier change or suggestion
// for the same pipelines would compete with them, so it is moved to `rejected`. The times of
// `result` are then unknown.
void add_users_changes(const Path& folder,
                       const std::vector<std::pair<ShapeChange, ShaderRule>>& added,
                       OptimizeResult& result);

// The folder with the source of an edit, relative to the tuned folder.
inline Path edit_folder(const ShapeChange& change) { return Path("edits") / change.rule.code; }
void copy_edit(const Path& from, const Path& to, const ShapeChange& change);
// Writes a folder that has only the changes, with nothing of the application's data.
void copy_changes(const Path& from, const Path& to);

// The first rule that matches applies, so those for one shape must come first. `all` has
// ShapeChanges or ShaderRules.
void put_narrowest_first(auto& all) {
  std::stable_partition(all.begin(), all.end(),
                        [](const auto& one) { return one.rule.when.groups.has_value(); });
}

// Whether the two rules are for the same dispatches.
bool is_for_same_dispatches(const ShapeChange& a, const ShapeChange& b);

// The changes that apply to a capture, if it belongs to such a folder.
std::vector<ShapeChange> changes_for(const Path& capture_folder, const Capture& capture);

inline ShaderRule rule_of(const Path& folder, const ShapeChange& change) {
  return with_stored_code(folder, change.capture.shader, change.rule);
}

}  // namespace vkr
