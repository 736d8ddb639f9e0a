// Describes a capture's bindings, constants and origin, without a device.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/info.h"

namespace vkr {

// Also verifies the checksum of every blob.
CaptureInfo describe_capture(const CaptureFolder& all);

}  // namespace vkr
