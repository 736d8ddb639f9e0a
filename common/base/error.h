// The exception type of the whole project, and the exit statuses that it carries.
#pragma once

#include <stdexcept>
#include <string>

#include "common/base/text.h"

namespace vkr {

// The program's exit status. Only `apply` gives others than these: those of its application.
enum ExitStatus : int { kFine = 0, kDiffers = 1, kBadInput = 2, kCouldNot = 3 };

// The only type that vkreplay's own code throws. Its message says what went wrong, where, and what
// to do about it.
class Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  // For wrong arguments, and for input that is invalid or damaged.
  template <typename... Args>
  static Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
    return {kBadInput, strf(format, std::forward<Args>(args)...)};
  }

  // For a valid request that the device, the driver, the system or the application could not carry
  // out.
  template <typename... Args>
  static Error could_not(fmt::format_string<Args...> format, Args&&... args) {
    return {kCouldNot, strf(format, std::forward<Args>(args)...)};
  }

  ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

}  // namespace vkr
