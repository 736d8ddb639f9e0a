// The file that VKREPLAY_SUBMISSIONS names is an array of these records. It only passes from the
// layer to the vkreplay that started the application, so it has no version.
#pragma once

#include <cstdint>

namespace vkr {

// A queue submission that has dispatches.
struct LoggedSubmission {
  uint64_t process = 0;
  // A hash of the application's own shaders and grids, in their order. A replacement does not
  // change it.
  uint64_t work = 0;
  uint64_t host_ns = 0;  // The host's monotonic clock.
};

}  // namespace vkr
