#pragma once

#include <stdexcept>
#include <string>

#include "common/base/text.h"

namespace vkr {

// The program's exit status.
enum ExitStatus { kFine = 0, kDiffers = 1, kBadInput = 2, kCouldNot = 3 };

// The one type that is thrown. Its message says what, where and what to do.
class Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  // A wrong call, or bad or damaged input.
  template <typename... Args>
  static Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
    return {kBadInput, strf(format, std::forward<Args>(args)...)};
  }

  // The device, the driver, the system or the application could not do it.
  template <typename... Args>
  static Error could_not(fmt::format_string<Args...> format, Args&&... args) {
    return {kCouldNot, strf(format, std::forward<Args>(args)...)};
  }

  ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

}  // namespace vkr
