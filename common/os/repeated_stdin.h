// Gives the same standard input to several child processes, which run one after another.
#pragma once

#include <functional>
#include <memory>

namespace vkr::os {

// A file is rewound for each child. What arrives on a pipe or a socket is recorded, and each child
// gets the recording and then whatever else arrives. Nothing waits for input that no child reads.
// A terminal or another device is passed on as it is.
class RepeatedStdin {
 public:
  RepeatedStdin();
  RepeatedStdin(const RepeatedStdin&) = delete;
  RepeatedStdin& operator=(const RepeatedStdin&) = delete;
  ~RepeatedStdin();

  // Calls `run`. A child that it starts inherits a stdin that begins with the first byte again.
  // Throws if the input could not be recorded.
  void from_start(const std::function<void()>& run);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vkr::os
