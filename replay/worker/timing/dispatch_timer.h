// Times dispatches on the GPU, each from the same state of memory and caches.
#pragma once

#include "replay/gpu/stopwatch.h"
#include "replay/timing/samples.h"
#include "replay/worker/footprint.h"
#include "replay/worker/timing/cache_flusher.h"

namespace vkr {

// Returns the reason why dispatches cannot be timed on this device, or an empty string if they can.
std::string why_untimeable(const ReplayDevice& replay_device);

// What each timed dispatch started from.
struct Conditions {
  bool restored = false;
  CacheState caches = CacheState::kWarm;
  uint64_t evicting_bytes = 0;
};

class DispatchTimer {
 public:
  // `effects` must include the memory effects of all the programs.
  DispatchTimer(Replayer& replayer, const std::vector<const Program*>& programs,
                const MemoryEffects& effects, const TimingOptions& options);

  // Runs the programs until the GPU's clocks have had time to rise, and measures how long each
  // program takes.
  void warm_up();
  // Returns how many dispatches of the slowest of these programs take about `time_s`. The result is
  // between 1 and 256.
  size_t dispatches_in(double time_s, const std::vector<size_t>& programs) const;
  // Times `count` dispatches of each program in `order`, which holds indices of programs. Returns
  // one batch of times in nanoseconds for each entry of `order`. Fast programs share a submission.
  measure::Batches run(const std::vector<size_t>& order, size_t count);

  const Conditions& conditions() const { return conditions_; }
  // Records the commands that precede each dispatch: restoring its inputs and setting up the
  // caches.
  void record_preparation(VkCommandBuffer cmd);

 private:
  void record_dispatch(VkCommandBuffer cmd, const Program& program, bool timed);

  Replayer& replayer_;
  std::vector<const Program*> programs_;
  Coverage restored_;
  Coverage overwritten_;  // The restored bytes that may hold a result of the application.
  CacheFlusher flusher_;
  Conditions conditions_;
  gpu::Stopwatch stopwatch_;
  // The wall time of one dispatch of each program, including its preparation and submission.
  std::vector<double> wall_s_;
  WarmUp warm_up_;
  std::optional<process::ExclusiveGpu> exclusive_gpu_;  // From the warm-up on.
};

struct Timing {
  measure::Summary summary;
  bool settled = false;
  Conditions conditions;
};

// Warms up, and then times one program until its median has settled or the time budget is spent. If
// `options` gives a number of iterations, exactly that many samples are taken.
Timing time_program(Replayer& replayer, const Program& program, const MemoryEffects& effects,
                    const TimingOptions& options);

}  // namespace vkr
