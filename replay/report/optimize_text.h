// The result of `optimize` as text, and the phrases that other reports of it share.
#pragma once

#include "replay/model/optimize.h"
#include "replay/report/table.h"

namespace vkr::report {

Table times_table(const OptimizeResult& result);
// A sentence with the gain and its interval, or one that says that nothing helps.
std::string gain_line(const OptimizeResult& result);
// "matvec, 64,1,1 groups", and push constants if another shape of the result differs only in those.
std::string shape_text(const CaptureIdentity& capture, const OptimizeResult& result = {});
// "BM 128 → 64; BN 64 → 128".
std::string settings_text(const ShapeChange& change);
// "described: ggml's mat-vec".
std::string basis_text(const ShapeChange& change);
std::string suggested_gain_text(const Suggestion& suggestion);

std::string optimize_text(const OptimizeResult& result);

}  // namespace vkr::report
