// The result of `optimize`, as text and as Markdown.
#pragma once

#include "replay/model/optimize.h"

namespace vkr::report {

constexpr const char* kChangesFile = "changes.md";

// A sentence with the gain and its interval, or one that says that nothing helps.
std::string gain_line(const OptimizeResult& result);
// "matvec, 64,1,1 groups".
std::string shape_text(const CaptureIdentity& capture);
// "BM 128 → 64; BN 64 → 128".
std::string settings_text(const ShapeChange& change);
// "described: ggml's mat-vec".
std::string basis_text(const ShapeChange& change);
std::string suggested_gain_text(const Suggestion& suggestion);

std::string optimize_text(const OptimizeResult& result);
// For a pull request.
std::string changes_markdown(const OptimizeResult& result);

}  // namespace vkr::report
