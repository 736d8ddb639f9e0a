// The driver's statistics and internal representations (such as ISA) for a compiled pipeline, read
// through VK_KHR_pipeline_executable_properties.
#pragma once

#include <variant>

#include "replay/gpu/pipeline.h"

namespace vkr::gpu {

struct Statistic {
  std::string name;
  std::variant<bool, int64_t, uint64_t, double> value;
};

struct Representation {
  std::string name;
  std::string text;
};

struct Executable {
  uint32_t subgroup_size = 0;
  std::vector<Statistic> statistics;
  std::vector<Representation> representations;
};

// Returns an empty result if the device lacks the extension. Representations are available only if
// the pipeline was created with `keep_representations`.
Executable read_executable(const Device& device, const Pipeline& pipeline,
                           bool with_representations);

}  // namespace vkr::gpu
