#include "replay/compare/slow_compilations.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "common/base/parallel.h"
#include "common/base/text.h"
#include "replay/timing/samples.h"
#include "replay/worker/protocol/activity.h"

namespace vkr {
namespace {

class CompilationWatch {
 public:
  explicit CompilationWatch(const CompilePatience& patience) : patience_(patience) {}

  void run(size_t item, const std::function<void(size_t)>& compile) {
    std::unique_lock lock(mutex_);
    running_[item] = polled_s_;
    lock.unlock();
    compile(item);
    lock.lock();
    const double time_s = polled_s_ - running_.extract(item).mapped();
    if (time_s > patience_.cached_s) times_s_.push_back(time_s);
  }

  // Polls are counted instead of clock time, so that Ctrl-Z makes nothing look slow.
  void watch(const std::stop_token& stop) {
    constexpr std::chrono::duration<double> kPoll(0.05);
    std::condition_variable_any stopped;
    for (std::unique_lock lock(mutex_);
         !stopped.wait_for(lock, stop, kPoll, [&] { return stop.stop_requested(); });) {
      if (process::waits_for_gpu()) continue;
      polled_s_ += kPoll.count();
      if (!running_.empty()) abandon_if_all_are_slow();
    }
  }

 private:
  void abandon_if_all_are_slow() const {
    double shortest_s = HUGE_VAL;
    for (const auto& [item, start_s] : running_)
      shortest_s = std::min(shortest_s, polled_s_ - start_s);
    if (shortest_s > patience_.most_s)
      process::abandon_worker(
          strf("it was dropped after compiling for {} s (see --timeout)", patience_.most_s));
    if (times_s_.size() < running_.size()) return;
    const double median_s = measure::median(times_s_);
    const double limit_s = std::max(patience_.least_s, patience_.times_median * median_s);
    if (shortest_s > limit_s)
      process::abandon_worker(
          strf("it was dropped after {:.0f} s, since most candidates compiled in about {:.1f} s",
               limit_s, median_s));
  }

  const CompilePatience& patience_;
  std::mutex mutex_;
  double polled_s_ = 0;
  std::map<size_t, double> running_;  // When each item started.
  std::vector<double> times_s_;
};

}  // namespace

void compile_unless_slow(size_t count, const std::function<void(size_t)>& compile,
                         const CompilePatience& patience) {
  CompilationWatch watch(patience);
  const std::jthread watcher([&](const std::stop_token& stop) { watch.watch(stop); });
  parallel_for(count, [&](size_t item) { watch.run(item, compile); });
}

}  // namespace vkr
