// Puts the GPU's caches into a chosen state before a timed dispatch.
#pragma once

#include <deque>

#include "replay/gpu/buffer.h"
#include "replay/gpu/pipeline.h"

namespace vkr {

// Fills the caches by reading memory, or by rewriting memory with the values that it already holds.
// Rewriting leaves dirty cache lines, and the next dispatch pays for writing them back.
class CacheFlusher {
 public:
  explicit CacheFlusher(const gpu::Device& device) : device_(device) {}

  // Each call appends to the list of memory that record() reads or rewrites in order.
  // add_other_memory() uses buffers that the flusher allocates, and add() uses a range of the
  // caller's buffer.
  void add_other_memory(uint64_t size_bytes, bool rewrite);
  void add(const gpu::Buffer& buffer, Range range, bool rewrite);

  uint64_t other_bytes() const { return other_bytes_; }
  // `record_barrier` records what follows each dispatch.
  void record(VkCommandBuffer cmd,
              void (*record_barrier)(VkCommandBuffer) = gpu::record_barrier) const;

 private:
  struct Step {
    gpu::DescriptorSets sets;
    uint32_t groups;
    bool rewrite;
  };

  const gpu::Device& device_;
  // Takes the rare stores that keep the kernel's reads from being optimised away.
  std::optional<gpu::Buffer> scratch_;
  // The first pipeline reads, and the second rewrites.
  std::array<std::optional<gpu::Pipeline>, 2> pipelines_;
  std::deque<gpu::Buffer> other_buffers_;
  uint64_t last_buffer_used_bytes_ = 0;  // How much of the last of other_buffers_ is in use.
  uint64_t other_bytes_ = 0;
  std::vector<Step> steps_;
};

}  // namespace vkr
