// Running a function in a copy of this process, so that a crash in it leaves this process intact.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/process.h"

namespace vkr::os {

// Zeroed memory that stays shared with each ForkedChild that is started later.
std::shared_ptr<void> allocate_shared_memory(size_t size_bytes);

// A copy of this process that runs one function and exits, with a byte stream to its parent. The
// child dies with its parent and dumps no core. Its stdout goes to stderr. The destructor kills a
// child that is still running.
class ForkedChild {
 public:
  using Write = std::function<void(std::string_view)>;

  // `work` runs in the child, and must not throw. No other thread may be running.
  explicit ForkedChild(const std::function<void(const Write&)>& work);
  ForkedChild(const ForkedChild&) = delete;
  ForkedChild& operator=(const ForkedChild&) = delete;
  ~ForkedChild();

  // Waits for the child to write, and returns what has arrived. The string is empty if the timeout
  // or a signal came first. Returns nullopt once the child has ended and everything has been read.
  std::optional<std::string> read(int timeout_ms);
  Exit wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vkr::os
