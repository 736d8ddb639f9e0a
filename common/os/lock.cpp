#include "common/os/lock.h"

#include <thread>

#include "common/base/text.h"
#include "common/os/console.h"
#include "common/os/deadline.h"
#include "common/os/signals.h"

namespace vkr::os {

WriteLock::WriteLock(const Path& path) {
  std::error_code absent;
  const Path real = fs::canonical(absolute_path(path), absent);
  if (absent || !real.has_relative_path()) return;
  const Deadline quiet(1);
  for (bool announced = false; !try_to_take(real);
       std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    throw_if_interrupted();
    if (quiet.passed() && !std::exchange(announced, true))
      write_stderr(strf("vkreplay: waiting for another command that has locked {}\n",
                        printable(path.string())));
  }
}

}  // namespace vkr::os
