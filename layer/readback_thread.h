#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "layer/readback.h"

namespace vkr::layer {

// Watches submitted readbacks and delivers them, so that vkQueueSubmit never waits for the GPU.
class ReadbackThread {
 public:
  ReadbackThread() = default;
  ReadbackThread(const ReadbackThread&) = delete;
  ReadbackThread& operator=(const ReadbackThread&) = delete;
  ~ReadbackThread() { finish(); }

  // Starts the thread, which may fail; call it before submitting what add() will take.
  void start();
  void add(std::list<Readback>& readbacks) noexcept;
  // Returns once all that the GPU has finished is delivered. Called when the application learns
  // of finished work, because its next act may be _exit.
  void catch_up() noexcept;
  // Waits a little for the GPU, gives up on the rest, and ends the thread.
  void finish() noexcept;

 private:
  void run() noexcept;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Readback> incoming_;
  std::list<Readback> watched_;  // The thread's own.
  std::atomic<size_t> unsettled_ = 0;
  uint64_t passes_asked_ = 0;
  uint64_t passes_done_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace vkr::layer
