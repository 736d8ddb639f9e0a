// Times the dispatches of a device with timestamp queries in the application's own command buffers.
// The results are normally read in the application's threads, when it submits more work or learns
// that work is done.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "layer/gpu/readback_thread.h"
#include "layer/profile/log_writer.h"
#include "layer/profile/timed_section.h"
#include "layer/state/recording.h"

namespace vkr::layer {

// The sections that one vkQueueSubmit runs, and the layer's fence that signals when they are done.
struct ProfiledSubmission {
  std::vector<std::shared_ptr<SectionRun>> runs;
  Owned<VkFence> fence;
};

class Profiler {
 public:
  Profiler(Device& device, ReadbackThread& thread) : device_(device), thread_(thread) {}

  // Call these before and after recording a dispatch. `pipeline` is the application's, even if a
  // replacement runs. `flags` are bits of log::Flag.
  void begin(VkCommandBuffer cmd, const Recording& recording, CommandBufferTiming& timing,
             const Shape& shape, Pipeline& pipeline, uint32_t flags);
  void end(VkCommandBuffer cmd, CommandBufferTiming& timing) const;
  // Writes one end timestamp for all dispatches that still need one. Call this before a barrier,
  // before work that is not a dispatch, and at the end of the command buffer.
  void end_overlap(VkCommandBuffer cmd, CommandBufferTiming& timing) const;

  // Adds a command buffer that is being submitted. If it may still be running from an earlier
  // submission, it would overwrite its timestamps. A readback that saves them is then appended to
  // `readbacks`, and must run before the command buffer. If `readbacks` is null, the earlier run is
  // logged without times.
  void add_command_buffer(ProfiledSubmission& submission, const CommandBufferTiming& timing,
                          uint32_t family, const Queue& queue, std::list<Readback>* readbacks);
  // Takes over the submission. Call this after its fence has been submitted.
  void submitted(ProfiledSubmission& submission) noexcept;
  // Logs the submissions that the GPU has finished. The light mode does so at most every 20 ms.
  void collect();
  // Waits briefly for the GPU, logs what it has finished, and logs the rest without times.
  void finish();

 private:
  std::shared_ptr<TimedSection> make_section(const Recording& recording);
  void collect_locked();
  void read_and_log(SectionRun& run);
  void copy_results_before_reuse(const std::shared_ptr<SectionRun>& run, uint32_t family,
                                 std::list<Readback>& readbacks);

  Device& device_;
  ReadbackThread& thread_;
  std::mutex spare_mutex_;  // Guards spare_pools_.
  std::vector<Owned<VkQueryPool>> spare_pools_;
  std::mutex mutex_;  // Guards the members below.
  std::vector<Owned<VkFence>> spare_fences_;
  LogWriter log_;
  std::list<ProfiledSubmission> pending_;
  uint64_t collected_at_ns_ = 0;
};

}  // namespace vkr::layer
