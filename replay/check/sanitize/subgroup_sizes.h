// The `subgroup-size` check: runs a shader with the other subgroup sizes that its pipeline allows,
// and compares each output with the application's.
#pragma once

#include "replay/check/sanitize/run_checks.h"

namespace vkr {

// Each size gets a worker of its own, because lavapipe has one size in a process.
ChecksResult check_subgroup_sizes(const CaptureFolder& folder, const Shader& shader,
                                  const ChecksOptions& options);

}  // namespace vkr
