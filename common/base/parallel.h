// Runs the iterations of a loop on several threads.
#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace vkr {

using ThreadStarter = std::thread (*)(std::function<void()> work);

// Calls `work(0)` to `work(count - 1)` on several threads, and rethrows the first exception.
void parallel_for(size_t count, const std::function<void(size_t)>& work,
                  ThreadStarter start_thread = nullptr);

}  // namespace vkr
