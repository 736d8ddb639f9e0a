// Lists the steps of a sequence, and which feeds which.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/info.h"

namespace vkr {

std::vector<StepInfo> describe_steps(const CaptureFolder& folder);

}  // namespace vkr
