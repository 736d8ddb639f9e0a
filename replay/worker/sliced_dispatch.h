// Runs an instrumented dispatch in several submissions, each with a slice of its workgroups.
// Instrumentation can make a shader a hundred times slower, and a GPU's watchdog may allow only 2
// s.
#pragma once

#include "replay/gpu/pipeline.h"

namespace vkr {

// A part of a grid that one vkCmdDispatchBase can run.
struct GridBox {
  Groups first{};
  Groups count{};
};

// Returns the boxes that hold the workgroups from `begin` up to `end`, which count along x first.
std::vector<GridBox> boxes_of(const Groups& grid, uint64_t begin, uint64_t end);

class SlicedDispatch {
 public:
  // Changes the shader so that it computes the same when it is dispatched in slices. Returns
  // nothing, and leaves the shader alone, if the dispatch need not or cannot be sliced.
  static std::optional<SlicedDispatch> prepare(Shader& shader, const Capture& capture,
                                               const gpu::PhysicalDevice& device);

  // Runs all workgroups after the commands that `cmd` holds, from within Device::run(). Returns the
  // total time of the slices in seconds.
  double run(const gpu::Device& device, VkCommandBuffer cmd, const gpu::Pipeline& pipeline,
             const gpu::DescriptorSets& sets) const;

 private:
  GridBox grid_;
  uint64_t total_groups_ = 0;
  uint64_t least_groups_ = 0;  // The size of the first slice. Only the last may be smaller.
};

}  // namespace vkr
