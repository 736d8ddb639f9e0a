// Drops the buffers and images that a capture holds only because a heap names them.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/worker/options.h"

namespace vkr {

// Replaces the capture by one without the resources that its dispatch does not use, if that replays
// bit-exactly. Returns whether it did, and `folder` is then out of date.
bool trim_heaps(const CaptureFolder& folder, const ReplayOptions& replay, const Path& scratch);

}  // namespace vkr
