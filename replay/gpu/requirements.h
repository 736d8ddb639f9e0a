// Checks whether a device can run a shader. A driver may crash on a shader that uses something it
// does not support, so this check comes before the pipeline is created.
#pragma once

#include "common/format/shader.h"
#include "replay/gpu/features.h"

namespace vkr::gpu {

struct Fit {
  // What the device lacks. Each entry completes the sentence "it needs ...".
  std::vector<std::string> missing;
  // The entries of `missing` that exceed a numeric limit of the device.
  std::vector<std::string> over_limits;
  // The features and extensions that had to be enabled for the shader.
  std::vector<std::string> added;
  // From find_matrix_misfits(). They are not in `missing`, because an application's own shader has
  // run in spite of them.
  std::set<std::string> matrix_misfits;
};

// Enables in `features` everything that `shader` needs and the device supports, and reports what is
// missing.
Fit enable_for(const Shader& shader, const PhysicalDevice& device, Features& features);

}  // namespace vkr::gpu
