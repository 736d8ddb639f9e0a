// The layer's background thread, one for each device.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "layer/gpu/readback.h"

namespace vkr::layer {

// Polls submitted readbacks and runs their callbacks, so that vkQueueSubmit never waits for the
// GPU.
class ReadbackThread {
 public:
  ReadbackThread() = default;
  ReadbackThread(const ReadbackThread&) = delete;
  ReadbackThread& operator=(const ReadbackThread&) = delete;
  ~ReadbackThread() { finish(); }

  // Starts the thread if it is not running. This can throw, so call it before submitting the
  // readbacks that add() will be given.
  void start();
  void add(std::list<Readback>& readbacks) noexcept;
  // Returns when the callbacks of all readbacks that the GPU has finished have run. It is called
  // when the application learns that work is done, because the application may call _exit next.
  void wait_for_callbacks() noexcept;
  bool has_pending_callbacks() const { return unsettled_ > 0; }
  // Waits about five seconds for the GPU, abandons the remaining readbacks, and ends the thread.
  void finish() noexcept;

 private:
  void run() noexcept;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Readback> incoming_;
  std::list<Readback> watched_;  // Only the thread uses this list.
  std::atomic<size_t> unsettled_ = 0;
  uint64_t passes_asked_ = 0;
  uint64_t passes_done_ = 0;
  bool is_idle_ = false;  // The thread waits for readbacks, and does not poll.
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace vkr::layer
