// The checks for `overflow`, `nan`, `wrap` and `precision`. One run finds the instructions at which
// any of these faults starts. Only if there is one, a further run follows its values to see if they
// do harm.
#pragma once

#include "replay/check/sanitize/arithmetic/origin_rules.h"
#include "replay/check/sanitize/shader_check.h"

namespace vkr {

CheckOutcome check_arithmetic(CheckContext& context);
// What the code alone shows that those checks cannot examine, as CheckOutcome::not_checked.
std::vector<std::string> unexamined_arithmetic(const Analysis& analysis, CheckDepth depth);

// Each is in a file of its own.
std::unique_ptr<OriginRules> overflow_rules(Instrumenter& instrumenter, const Analysis& analysis);
std::unique_ptr<OriginRules> nan_rules(Instrumenter& instrumenter, const Analysis& analysis);
std::unique_ptr<OriginRules> wrap_rules(Instrumenter& instrumenter, const Analysis& analysis);

}  // namespace vkr
