// The folder that `optimize` writes. It is a folder for VKREPLAY_REPLACE, and also holds the last
// result. It is made to be passed on, so the captures lie beside it. docs/optimize.md lists its
// files.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/model/optimize.h"

namespace vkr {

bool is_optimized_folder(const Path& folder);
// The set of the folder's captures, which need not exist.
Path optimized_captures(const Path& folder);
// Version 1 kept the captures in the folder. This moves them to their place beside it.
void move_captures_out(const Path& folder);
inline Path draft_file(const Path& folder, const Suggestion& suggestion) {
  return folder / "suggestions" / (suggestion.id + ".json");
}

OptimizeResult read_optimized(const Path& folder);
// Writes the result, the rules of its changes and the drafts of its suggestions. Rules and code
// that it no longer has are removed. The code of each must be in the folder already.
void write_optimized(const Path& folder, OptimizeResult result);

// The changes that apply to a capture, if it belongs to such a folder.
std::vector<ShapeChange> changes_for(const Path& capture_folder, const Capture& capture);

inline ShaderRule rule_of(const Path& folder, const ShapeChange& change) {
  return with_stored_code(folder, change.capture.shader, change.rule);
}

}  // namespace vkr
