#include "layer/gpu/readback_thread.h"

#include <chrono>

#include "common/os/signals.h"

namespace vkr::layer {

using namespace std::chrono_literals;

void ReadbackThread::start() {
  const std::lock_guard lock(mutex_);
  if (thread_.joinable() || stopping_) return;
  // The application's signal handlers must not run on this thread, and a capture that exceeds the
  // file size limit must not kill the process.
  thread_ = os::start_thread_without_signals([this] { run(); });
}

void ReadbackThread::add(std::list<Readback>& readbacks) noexcept {
  const std::lock_guard lock(mutex_);
  if (!stopping_) unsettled_ += readbacks.size();
  incoming_.splice(incoming_.end(), readbacks);
  // Otherwise it soon polls anyway, and waking a thread takes as long as a submission.
  if (is_idle_) changed_.notify_all();
}

void ReadbackThread::wait_for_callbacks() noexcept {
  if (unsettled_ == 0) return;
  std::unique_lock lock(mutex_);
  const uint64_t pass = ++passes_asked_;
  changed_.notify_all();
  changed_.wait(lock, [&] { return passes_done_ >= pass; });
}

void ReadbackThread::finish() noexcept {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (thread.joinable()) thread.join();
}

void ReadbackThread::run() noexcept {
  // The limit counts polling passes rather than time, so that the time taken to write one capture
  // does not shorten the wait for the next.
  constexpr int kPassesAfterStop = 2500;
  std::unique_lock lock(mutex_);
  const auto called = [&] { return !incoming_.empty() || passes_asked_ > passes_done_; };
  for (int passes_left = kPassesAfterStop; passes_left > 0; passes_left -= stopping_ ? 1 : 0) {
    is_idle_ = watched_.empty();
    if (is_idle_)
      changed_.wait(lock, [&] { return stopping_ || called(); });
    else
      changed_.wait_for(lock, 2ms, called);
    is_idle_ = false;
    watched_.splice(watched_.end(), incoming_);
    if (stopping_ && watched_.empty()) break;
    const uint64_t pass = passes_asked_;
    lock.unlock();
    watched_.remove_if([&](Readback& readback) {
      const bool was_settled = readback.settled();
      const bool done = readback.poll();
      if (!was_settled && readback.settled()) --unsettled_;
      return done;
    });
    lock.lock();
    passes_done_ = pass;
    changed_.notify_all();
  }
  for (Readback& readback : watched_)
    readback.abandon("the application ended before the GPU ran the dispatch");
  unsettled_ = 0;
  passes_done_ = UINT64_MAX;
  changed_.notify_all();
}

}  // namespace vkr::layer
