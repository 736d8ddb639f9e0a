// Ctrl-C and its kin unwind the stack, so that nothing half-made is left behind.
#pragma once

#include <sys/types.h>

namespace vkr::os {

void catch_signals();
// For a forked child.
void restore_signals();

// The signal that asked us to stop, or 0.
int interruption();
void throw_if_interrupted();

// While this lives, such signals are the application's to act on and not ours.
class SignalsPassedOn {
 public:
  explicit SignalsPassedOn(pid_t application);
  SignalsPassedOn(const SignalsPassedOn&) = delete;
  SignalsPassedOn& operator=(const SignalsPassedOn&) = delete;
  ~SignalsPassedOn();
};

}  // namespace vkr::os
