#pragma once

#include <deque>

#include "replay/gpu/buffer.h"
#include "replay/gpu/pipeline.h"

namespace vkr {

// Evicts the GPU's caches by reading other memory. Writing would leave them full of dirty lines,
// whose write-back the next dispatch would pay for.
class CacheFlusher {
 public:
  CacheFlusher(const gpu::Device& device, uint64_t size_mb);

  void record(VkCommandBuffer cmd) const;

 private:
  struct Chunk {
    gpu::Buffer buffer;
    uint32_t size_mb;
    std::optional<gpu::DescriptorSets> sets;
  };

  std::optional<gpu::Pipeline> pipeline_;
  std::deque<Chunk> chunks_;
};

}  // namespace vkr
