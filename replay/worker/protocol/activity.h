// What the code that runs in a worker tells its client, so that a crash or a hang can be explained.
// Outside a worker, none of this has any effect.
#pragma once

#include <optional>
#include <string>

#include "common/os/environment.h"

namespace vkr::process {

// Marks a stretch of calls into the driver. The timeout applies to it, and the report of a crash or
// a hang names it.
class Activity {
 public:
  // For example "compiling the shader".
  explicit Activity(const char* what);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();
};

// Attributes any failure during this object's lifetime to `culprit`, which is a number of the
// caller's choice, such as the index of a variant. Several threads may have one.
class FailureAttribution {
 public:
  explicit FailureAttribution(size_t culprit);
  FailureAttribution(const FailureAttribution&) = delete;
  FailureAttribution& operator=(const FailureAttribution&) = delete;
  ~FailureAttribution();

 private:
  size_t culprit_;
  std::optional<size_t> outer_;  // The thread's attribution before this one.
};

// Says what the thread's submissions are for, for the report of a lost GPU.
class Purpose {
 public:
  // For example "the check for data races".
  explicit Purpose(std::string what);
  Purpose(const Purpose&) = delete;
  Purpose& operator=(const Purpose&) = delete;
  ~Purpose();

 private:
  const std::string what_;
  const std::string* outer_;  // The thread's purpose before this one.
};

// Says that a submission to a GPU has started or has ended well. If the request ends during a
// submission, or goes on after one that did not end well, the GPU counts as lost.
void report_gpu_submission(bool is_running);
// Says that the driver has started or ended compiling a pipeline.
void report_compilation(bool is_running);

// Says that the rest of this request does not disturb the timings of other workers, apart from its
// submissions. Each of those may then have to wait for the GPU. See overlap.h.
void allow_overlap();
bool waits_for_gpu();

// No other worker submits anything while this exists.
class ExclusiveGpu {
 public:
  ExclusiveGpu();
  ExclusiveGpu(const ExclusiveGpu&) = delete;
  ExclusiveGpu& operator=(const ExclusiveGpu&) = delete;
  ~ExclusiveGpu();
};

// Measures time without the waits for other workers.
class OwnTime {
 public:
  double elapsed_s() const { return now_s() - start_s_; }

 private:
  static double now_s();

  double start_s_ = now_s();
};

// Ends the worker at once, and blames the work of every FailureAttribution that is in effect. This
// returns only outside a worker, or during a submission to a GPU.
void abandon_worker(const std::string& message);

// Makes sure that the worker started with just these variables added to its environment. A driver
// reads its variables only once, so if they are not those, this throws and the request goes to a
// worker that has them. That is possible once, before the request has given an answer.
void restart_with(const os::Environment& variables);
// The variables that restart_with() has added.
const os::Environment& added_variables();

}  // namespace vkr::process
