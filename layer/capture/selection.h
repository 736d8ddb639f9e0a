// Counts dispatches as they are submitted, and finds those that are to be captured.
#pragma once

#include "layer/capture/candidates.h"

namespace vkr::layer {

// A submitted dispatch that is one of the wanted occurrences.
struct SelectedDispatch {
  Shape* shape = nullptr;
  std::shared_ptr<DispatchCopies> copies;  // Null if none were recorded for it.
  uint64_t occurrence = 0;
  // Many dispatches share these, since an application may have dozens open.
  std::shared_ptr<const Labels> queue_labels;
  std::shared_ptr<const Labels> command_labels;

  std::optional<QueuePosition> position;
  // False if it is captured only because a trace may need it to judge another dispatch.
  bool is_wanted = true;

  // Each of these prevents the capture.
  bool inherits_condition = false;  // See RecordedCommand.
  bool runs_again = false;  // The same command buffer makes these copies again, overwriting them.
  bool in_device_group_batch = false;
};

// Call this for every command buffer that is submitted, whether or not the layer is capturing. It
// also updates the counts of the shapes and the open labels of the queue, whose mutex the caller
// holds. The commands are added to `traced`, unless that is null.
std::vector<SelectedDispatch> count_and_select(Device& device, Queue& queue,
                                               const Recording& recording,
                                               CaptureCandidates& candidates, TracedBatch* traced);

}  // namespace vkr::layer
