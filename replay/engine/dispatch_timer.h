// Timed dispatches.
#pragma once

#include "replay/engine/cache_flusher.h"
#include "replay/engine/footprint.h"
#include "replay/gpu/stopwatch.h"
#include "replay/measure/samples.h"

namespace vkr {

// Why this device cannot be timed; empty if it can.
std::string why_untimeable(const ReplayDevice& host);

// What each timed dispatch started from.
struct Conditions {
  bool restored = false;
  std::string caches;
  uint64_t evicting_bytes = 0;
};

class DispatchTimer {
 public:
  // `effects` covers all of the programs.
  DispatchTimer(Replayer& replayer, const std::vector<const Program*>& programs,
                const MemoryEffects& effects, const TimingOptions& options);

  // Runs until clocks have had time to rise, and learns how long the programs take.
  void warm_up();
  // How many dispatches of the slowest of these programs take about this long.
  size_t dispatches_in(double time_s, const std::vector<size_t>& programs) const;
  // One submission: `count` dispatches of each of these programs in turn, with the times of each.
  measure::Batches run(const std::vector<size_t>& order, size_t count);

  const Conditions& conditions() const { return conditions_; }
  // What comes before each dispatch: restoring and flushing.
  void record_preparation(VkCommandBuffer cmd);

 private:
  void record_dispatch(VkCommandBuffer cmd, const Program& program, bool timed);

  Replayer& replayer_;
  std::vector<const Program*> programs_;
  Coverage restored_;
  CacheFlusher flusher_;
  Conditions conditions_;
  gpu::Stopwatch stopwatch_;
  std::vector<double> wall_s_;  // For one dispatch of each program, with all that goes round it.
};

struct Timing {
  measure::Summary summary;
  bool settled = false;
  Conditions conditions;
};

Timing time_program(Replayer& replayer, const Program& program, const MemoryEffects& effects,
                    const TimingOptions& options);

}  // namespace vkr
