// One dispatch of the run that `find` is watching.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/trace.h"
#include "replay/model/find.h"

namespace vkr {

// Its folder is deleted with the last pointer to it.
using HeldCapture = std::shared_ptr<const CaptureFolder>;
HeldCapture hold_capture(const Path& folder);

// Limits the disk space of captures that are kept in case they are needed later.
class DiskAllowance {
 public:
  explicit DiskAllowance(uint64_t size_bytes) : left_bytes_(size_bytes) {}

  // Returns false if the capture does not fit.
  bool take(const CaptureFolder& folder) {
    if (folder.size_on_disk_bytes() > left_bytes_) return false;
    left_bytes_ -= folder.size_on_disk_bytes();
    return true;
  }

 private:
  uint64_t left_bytes_;
};

struct WatchedDispatch {
  DispatchName name;
  uint64_t serial = 0;
  bool is_selected = true;
  std::shared_ptr<const DispatchOutline> outline;  // Null if the run has no trace.
  HeldCapture capture;                             // Null if the layer has made none.

  // Whether there is a capture with all the inputs and outputs.
  bool can_be_replayed() const;
};

using Watched = std::shared_ptr<const WatchedDispatch>;

Watched watched_dispatch(const HeldCapture& capture);
// `capture` may be null. Otherwise it completes an outline that lacks bindings.
Watched watched_dispatch(const TracedDispatch& traced, const HeldCapture& capture);

bool lacks_large_inputs(const Capture& capture);
// A hash of all that the result of a replay depends on.
std::string contents_key(const Capture& capture);

}  // namespace vkr
