// Finds undefined values that are used: reads of memory that was not written, shifts by the width
// or more, integer divisions by zero, and floats that are converted to too small an integer.
#pragma once

#include "replay/check/sanitize/shader_check.h"
#include "replay/check/sanitize/undefined/given_origins.h"

namespace vkr {

CheckOutcome check_undefined_values(CheckContext& context);

// Gives a finding for each of the origins whose value reaches the output.
CheckOutcome follow_to_output(CheckContext& context, const undefined::GivenOrigins& given);

// The number of lines that may make an undefined value which is used, judging by the code alone. If
// it is 0, the check compiles and runs nothing. Throws if the instrumented shader is not valid.
size_t count_undefined_origins(const Analysis& analysis);

}  // namespace vkr
