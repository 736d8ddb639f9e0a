// Keeps `vkreplay find nan` from moving every dispatch's memory to the host, which takes far longer
// than most dispatches. The copies go to device memory, and a kernel looks through them at the end
// of the submission. Only those that may hold a new NaN go on to the host, which judges them.
#pragma once

#include <atomic>

#include "layer/capture/plan.h"

namespace vkr::layer {

class NanFilter {
 public:
  // The copies of one dispatch, in staging memory from make_staging().
  struct Job {
    const CapturePlan& plan;
    const Staging& staging;
    bool only_changed = false;  // Values that were there before the dispatch do not count.
  };

  explicit NanFilter(Device& device) : device_(device) {}

  // The host must look at a dispatch that uses images, very large buffers or memory that is not
  // known yet.
  static bool can_filter(const CapturePlan& plan);
  // Returns nothing while the filter's share of device memory is used up.
  std::optional<Staging> make_staging(const CapturePlan& plan);
  // The commands that make the copies must come before these on the queue.
  void record(VkCommandBuffer cmd, const std::vector<Job>& jobs) const;
  // Once those commands have run: whether the host has the copies, and must judge them.
  static bool has_passed_on(const Staging& staging);

 private:
  struct Block;
  class Batch;

  void make_pipeline();
  std::shared_ptr<StagingBlock> make_block(uint64_t size_bytes);

  Device& device_;
  std::once_flag is_ready_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  std::atomic<uint64_t> block_bytes_ = 0;  // Of all blocks that exist.
  std::optional<StagingPool> pool_;
};

}  // namespace vkr::layer
