// How long an application runs once it has started, host work included.
#pragma once

#include "common/format/profile_log.h"

namespace vkr::measure {

// The time from the first submission to the last, without the application's start. That is the
// first pause between any two shapes, and a pause before a submission that has a new shape. The
// application loads data, allocates memory and compiles shaders there.
double running_ns(const log::Log& log);

}  // namespace vkr::measure
