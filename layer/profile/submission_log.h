// Logs when the application submits which work. Unlike a profile, this adds no command, so the
// application keeps its speed.
#pragma once

#include "layer/state/objects.h"

namespace vkr::layer {

// A hash of a series of dispatches.
class WorkHash {
 public:
  void add(const Pipeline& pipeline, const Groups& groups);
  void add(WorkHash later);
  uint64_t value() const { return value_; }  // It is 0 if there are no dispatches.

 private:
  uint64_t value_ = 0;
};

// Does nothing for a submission without dispatches.
void log_submission(WorkHash work);
// Appends what has been logged to the file that VKREPLAY_SUBMISSIONS names.
void flush_submission_log();

}  // namespace vkr::layer
