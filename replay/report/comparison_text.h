// The table of variants and the remarks on them, which `compare`, `tune`, `pgo` and `history`
// share.
#pragma once

#include "replay/model/comparison.h"
#include "replay/report/table.h"

namespace vkr::report {

// "checks: output passed, sanitize failed, ...". It is empty unless a check beyond the output's is
// partial or has failed. The notes give the reasons.
std::string checks_line(const Judgement& judgement);
// The speed verdict, unless the variant failed or its output is wrong.
std::string verdict_text(const VariantResult& variant);

// The capture, the device and the conditions of timing.
std::string comparison_heading(const Comparison& result);
Table variants_table(const std::optional<MeasuredShader>& baseline,
                     std::span<const VariantResult> variants);
// What the table has no room for, under this heading. Empty if there is nothing to say.
std::string variant_details(const std::string& heading, const VariantResult& variant);
// The same for the captured shader and each variant, followed by the notes.
std::string comparison_details(const Comparison& result);
// The heading, the table and the details.
std::string comparison_text(const Comparison& result);

// Suggests a tolerance if a variant's errors are small enough to be rounding.
std::string rounding_hint(const std::vector<VariantResult>& variants);
// Suggests `try` for a faster variant, or else gives the rounding hint.
std::string next_step(const Comparison& result);

}  // namespace vkr::report
