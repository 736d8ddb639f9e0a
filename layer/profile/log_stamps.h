// The time and the process that the layer's logs give for a submission.
#pragma once

#include <cstdint>

#include "common/os/deadline.h"

namespace vkr::layer {

// Identifies this process in a log by its id and a time. The id alone is not enough, because ids
// are reused, especially in containers. A forked child gets a new token.
uint64_t process_token(uint64_t time_ns);

}  // namespace vkr::layer
