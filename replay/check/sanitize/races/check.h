// The check for data races, and for barriers that the invocations of a workgroup do not reach
// alike.
#pragma once

#include "replay/check/sanitize/shader_check.h"

namespace vkr {

CheckOutcome check_races(CheckContext& context);

}  // namespace vkr
