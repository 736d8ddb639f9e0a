// All work with a Vulkan driver happens in a forked child, so that a crash or a hang in the driver
// or in a shader is a result to report. The parent never loads a driver.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/json/json_fwd.h"

namespace vkr::process {

// The child crashed, hung or threw.
struct ChildFailure {
  ExitStatus status = kCouldNot;
  std::string message;
  std::optional<size_t> culprit;  // As last set by a Blame.
};

struct Isolation {
  std::string driver;     // An ICD manifest to use alone; empty for the system's choice.
  double timeout_s = 60;  // For each Activity.
};

// Runs `work` in a child. Each value that it sends reaches `receive` here, even if it dies later.
using Send = std::function<void(const Json&)>;
std::optional<ChildFailure> run_isolated(const Isolation& isolation,
                                         const std::function<void(const Send&)>& work,
                                         const Send& receive);

// For work with one result. A mishap is thrown.
Json isolated_result(const Isolation& isolation, const std::function<Json()>& work);

// Runs `work(0)` to `work(count - 1)` in one child for as long as they go well, and in a new one
// after each that does not. `around` is given the child's loop to call. Returns what each sent
// last.
struct Outcome {
  std::string sent;  // JSON text; empty if there was none.
  std::optional<ChildFailure> failure;
};
std::vector<Outcome> run_each_isolated(
    const Isolation& isolation, size_t count,
    const std::function<void(const std::function<void()>&)>& around,
    const std::function<void(size_t, const Send&)>& work);

// In the child: names a call into the driver, which may take the timeout at most.
class Activity {
 public:
  explicit Activity(const char* what);  // "compiling the shader"
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();
};

// In the child: a mishap while this lives is put down to `culprit`.
class FailureAttribution {
 public:
  explicit FailureAttribution(size_t culprit);
  FailureAttribution(const FailureAttribution&) = delete;
  FailureAttribution& operator=(const FailureAttribution&) = delete;
  ~FailureAttribution();
};

}  // namespace vkr::process
