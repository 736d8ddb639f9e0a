#include "layer/profile/log_stamps.h"

#include <atomic>

#include "common/os/process.h"

namespace vkr::layer {

uint64_t process_token(uint64_t time_ns) {
  static std::atomic<uint64_t> token = 0;
  const uint32_t pid = os::this_process_id();
  for (uint64_t seen = token; static_cast<uint32_t>(seen) != pid; seen = token)
    token.compare_exchange_strong(seen, time_ns / 1'000'000 << 32 | pid);
  return token;
}

}  // namespace vkr::layer
