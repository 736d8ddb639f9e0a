#include "replay/process/progress.h"

#include <chrono>
#include <mutex>

#include "common/base/text.h"
#include "common/os/console.h"

namespace vkr::process {
namespace {

using Clock = std::chrono::steady_clock;
std::mutex progress_mutex;
Clock::time_point next_line_time = Clock::now() + std::chrono::seconds(2);

}  // namespace

void print_message(const std::string& line) {
  os::write_stderr(strf("vkreplay: {}\n", printable(line)));
}

void progress(const std::string& line) {
  const std::lock_guard lock(progress_mutex);
  if (Clock::now() < next_line_time) return;
  next_line_time = Clock::now() + std::chrono::seconds(1);
  print_message(line);
}

}  // namespace vkr::process
