// Runs all work with a Vulkan driver in a child process, so that a crash or a hang in the driver or
// in a shader becomes a result that can be reported. The parent never loads a driver.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/os/environment.h"

namespace vkr::process {

// The child crashed, hung or threw an exception.
struct ChildFailure {
  ExitStatus status = kCouldNot;
  std::string message;
  // From the FailureAttributions that were in effect, in ascending order. If a GPU was lost, only
  // that of the thread that submitted to it counts.
  std::vector<size_t> suspects;
  bool was_abandoned = false;  // See abandon_child().

  // The suspects that are known to be at fault.
  std::vector<size_t> culprits() const {
    return was_abandoned || suspects.size() == 1 ? suspects : std::vector<size_t>();
  }
};

struct Isolation {
  std::string driver;  // The ICD manifest of the only driver to use. If empty, all are available.
  double timeout_s = 60;             // The longest time that one Activity may take.
  bool runs_after_gpu_loss = false;  // For one last run that is made safe against the same fault.
};

// Takes one message, which may hold any bytes.
using Send = std::function<void(const std::string&)>;

// Runs `work` in a child. Each message that the child sends is passed to `receive` in the parent,
// even if the child fails later.
std::optional<ChildFailure> run_isolated(const Isolation& isolation,
                                         const std::function<void(const Send&)>& work,
                                         const Send& receive);

// Runs `work` in a child and returns its result. If the child fails, this throws an Error.
std::string isolated_result(const Isolation& isolation, const std::function<std::string()>& work);

struct ItemResult {
  std::string sent;  // The last message that the item sent, or empty if it sent none.
  std::optional<ChildFailure> failure;
};
// Runs `work` for the items 0 to `count - 1`. They share one child until one of them fails, and
// then a new child continues. In each child, `around` is called with the loop over the items, so
// that it can set up what they share before it calls the loop.
std::vector<ItemResult> run_each_isolated(
    const Isolation& isolation, size_t count,
    const std::function<void(const std::function<void()>&)>& around,
    const std::function<void(size_t, const Send&)>& work);

// A GPU that hangs or faults is reset, and that can end the user's desktop session. So once a child
// has lost a GPU, each later child with the same driver fails without being started. Returns what
// happened, or an empty string if no GPU was lost.
std::string gpu_loss(const Isolation& isolation);
// Adds to gpu_loss() what was running at the time. Only the first call after a loss has an effect.
void name_cause_of_gpu_loss(const Isolation& isolation, const std::string& what_ran);
// Allows children again, for when the user has asked for another try.
void forget_gpu_loss();
// In a child, says that a submission to a GPU has started or has ended well. If the child ends
// during a submission, or goes on after one that did not end well, the GPU counts as lost.
void report_gpu_submission(bool is_running);
// Ends the child at once, and blames the work of every FailureAttribution that is in effect. This
// returns only outside a child, or during a submission to a GPU.
void abandon_child(const std::string& message);

// In a child, makes sure that it started with just these variables added to its environment. A
// driver reads its variables only once, so if they are not those, this throws and the child's work
// starts again in a new child. That is possible once, before the child has sent a message.
void restart_with(const os::Environment& variables);
// In a child, the variables that restart_with() has added.
const os::Environment& added_variables();

// In a child, marks a stretch of calls into the driver. The timeout applies to it, and the report
// of a crash or a hang names it.
class Activity {
 public:
  // `what` must be a string literal, such as "compiling the shader".
  explicit Activity(const char* what);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();
};

// In a child, attributes any failure during this object's lifetime to `culprit`, which is a number
// of the caller's choice, such as the index of a variant. Several threads may have one.
class FailureAttribution {
 public:
  explicit FailureAttribution(size_t culprit);
  FailureAttribution(const FailureAttribution&) = delete;
  FailureAttribution& operator=(const FailureAttribution&) = delete;
  ~FailureAttribution();

 private:
  std::atomic<uint64_t>* slot_ = nullptr;
  uint64_t outer_;  // The thread's attribution before this one.
};

}  // namespace vkr::process
