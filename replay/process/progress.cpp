#include "replay/process/progress.h"

#include <chrono>
#include <mutex>

#include "common/base/text.h"
#include "common/format/pack.h"
#include "common/os/console.h"

namespace vkr::process {
namespace {

using Clock = std::chrono::steady_clock;
std::mutex mutex;
Clock::time_point last = Clock::now() + std::chrono::seconds(1);

}  // namespace

void progress(const std::string& line) {
  const std::lock_guard lock(mutex);
  if (Clock::now() < last + std::chrono::seconds(1)) return;
  last = Clock::now();
  os::write_stderr(strf("vkreplay: {}\n", printable(with_pack_names(line))));
}

}  // namespace vkr::process
