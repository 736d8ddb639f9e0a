#pragma once

#include <deque>

#include "replay/gpu/buffer.h"
#include "replay/gpu/pipeline.h"

namespace vkr {

// Sets the GPU's caches up by reading memory, or by writing back what it holds. That leaves dirty
// lines, for whose eviction the next dispatch pays.
class CacheFlusher {
 public:
  explicit CacheFlusher(const gpu::Device& device) : device_(device) {}

  // Each adds to what record() goes through, in order: memory of its own, or a part of a buffer.
  void add_other_memory(uint64_t size_bytes, bool rewrite);
  void add(const gpu::Buffer& buffer, Range range, bool rewrite);

  uint64_t other_bytes() const { return other_bytes_; }
  void record(VkCommandBuffer cmd) const;

 private:
  struct Read {
    gpu::DescriptorSets sets;
    uint32_t groups;
    bool rewrite;
  };

  const gpu::Device& device_;
  std::optional<gpu::Buffer> sink_;
  std::array<std::optional<gpu::Pipeline>, 2> pipelines_;  // To read, and to rewrite.
  std::deque<gpu::Buffer> others_;
  uint64_t last_used_bytes_ = 0;  // Of the last of those.
  uint64_t other_bytes_ = 0;
  std::vector<Read> reads_;
};

}  // namespace vkr
