// Interruption by Ctrl-C and similar signals. The signal is only recorded, and the program then
// throws at a safe point, so that destructors remove any incomplete files.
#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "common/os/process.h"

namespace vkr::os {

// Starts recording interruptions. If the same signal arrives twice, the process exits at once.
void catch_signals();

// The signal that asked this process to stop, or 0.
int interruption();
// It also throws once the time of finish_within() has run out.
void throw_if_interrupted();
// Runs `work`, and interrupts it after `limit_s`. Returns false if that happened. A call inside
// `work` cannot extend the limit.
bool finish_within(double limit_s, const std::function<void()>& work);
// Each thread has its own such limit, as host_time_ns() counts. These pass it to another thread.
uint64_t time_limit();
void set_time_limit(uint64_t limit_ns);
// Ends the process by the signal that interrupted it, if one did. Call it after cleaning up. A
// shell stops its own loop or script only if the program died of the signal.
void exit_if_interrupted();

// While this object exists, signals go to `application` instead of interrupting this process.
// Those that ask it to end also go to the processes that it has started. The destructor gives these
// a few seconds to end.
class SignalForwarding {
 public:
  explicit SignalForwarding(const Child& application);
  SignalForwarding(const SignalForwarding&) = delete;
  SignalForwarding& operator=(const SignalForwarding&) = delete;
  ~SignalForwarding();

  // Whether a signal has asked the application to end. That includes Ctrl-C in the terminal.
  bool asked_to_end() const;
  // If one has, it now counts as an interruption of this process as well.
  void share_interruption() const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

// Starts a thread that receives no signals. The application's handlers never run on it, and a write
// past the file size limit fails on it instead of killing the process.
std::thread start_thread_without_signals(std::function<void()> work);

}  // namespace vkr::os
