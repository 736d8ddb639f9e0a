#include "replay/process/progress.h"

#include <atomic>
#include <chrono>
#include <mutex>

#include "common/base/text.h"
#include "common/os/console.h"
#include "common/os/deadline.h"
#include "common/os/signals.h"

namespace vkr::process {
namespace {

using Clock = std::chrono::steady_clock;
std::mutex progress_mutex;
Clock::time_point next_line_time = Clock::now() + std::chrono::seconds(2);
std::atomic<Clock::time_point> last_line_time = Clock::now();
std::string activity = "working";  // Guarded by progress_mutex.

}  // namespace

void print_message(const std::string& line) {
  last_line_time = Clock::now();
  os::write_stderr(strf("vkreplay: {}\n", printable(line)));
}

void progress(const std::string& line) {
  const std::lock_guard lock(progress_mutex);
  if (Clock::now() < next_line_time) return;
  next_line_time = Clock::now() + std::chrono::seconds(1);
  print_message(line);
}

void print_activity(const std::string& line) {
  const std::lock_guard lock(progress_mutex);
  print_message(activity = line);
}

Heartbeat::Heartbeat() : thread_(os::start_thread_without_signals([this] { beat(); })) {}

Heartbeat::~Heartbeat() {
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  wakeup_.notify_one();
  thread_.join();
}

void Heartbeat::beat() {
  constexpr std::chrono::seconds kLongestSilence(3);
  const Deadline stopwatch;
  std::unique_lock lock(mutex_);
  while (!wakeup_.wait_until(lock, last_line_time.load() + kLongestSilence,
                             [&] { return has_ended_; })) {
    const std::lock_guard activity_lock(progress_mutex);
    if (Clock::now() >= last_line_time.load() + kLongestSilence)
      print_message(strf("{:.0f} s: still {}", stopwatch.elapsed_s(), activity));
  }
}

}  // namespace vkr::process
