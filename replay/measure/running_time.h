// How long an application runs once it has started, host work included.
#pragma once

#include "common/format/profile_log.h"

namespace vkr::measure {

// The time from the first submission to the last. A pause before a submission that has a new shape
// is left out, because the application loads data and compiles shaders there.
double running_ns(const log::Log& log);

}  // namespace vkr::measure
