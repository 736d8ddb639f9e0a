#include "common/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace vkr {

void parallel_for(size_t count, const std::function<void(size_t)>& work,
                  ThreadStarter start_thread) {
  constexpr size_t kMaxThreads = 16;
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  const size_t wanted = std::min<size_t>({count, std::thread::hardware_concurrency(), kMaxThreads});
  std::vector<std::thread> threads;
  threads.reserve(wanted);
  try {
    while (threads.size() + 1 < wanted)
      threads.push_back(start_thread != nullptr ? start_thread(drain) : std::thread(drain));
  } catch (const std::exception&) {
    // If a thread cannot be started, this thread and those that did start do all the work.
  }
  drain();
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace vkr
