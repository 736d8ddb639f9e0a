// Whether a device can run a shader. Drivers may crash on what they lack, so we ask first.
#pragma once

#include "common/format/shader.h"
#include "replay/gpu/features.h"

namespace vkr::gpu {

struct Fit {
  std::vector<std::string> missing;      // Each completes "it needs ...".
  std::vector<std::string> over_limits;  // Those of `missing` that are a matter of size.
  std::vector<std::string> added;        // Features and extensions that were not enabled before.
};

// Enables what `shader` needs.
Fit enable_for(const Shader& shader, const PhysicalDevice& device, Features& features);

}  // namespace vkr::gpu
