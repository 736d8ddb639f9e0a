// What an application spends its GPU time on, as three runs of it show.
#pragma once

#include "replay/application/capture_run.h"
#include "replay/application/trial.h"

namespace vkr {

// A class of dispatches that costs enough to be worth a search.
struct Target {
  uint32_t number = 0;  // Of its class.
  measure::DispatchClass dispatches;
  uint64_t count = 0;
  double share = 0;  // Of the GPU time, with each dispatch run alone.
  uint64_t typical_occurrence = 0;
  // The first and the last, and some with other values of the push constants that vary.
  std::set<uint64_t> other_occurrences;
};

class Workload {
 public:
  // Runs the application. The first run only fills the driver's shader cache.
  explicit Workload(const TrialOptions& options);

  // The costliest first.
  std::vector<Target> costliest(const Selector& selector, size_t max_count);
  // Whether the application lets dispatches of the two classes overlap.
  bool overlap(uint32_t a, uint32_t b) const;

  measure::DispatchClasses& classes() { return *classes_; }
  const CapturingRun& profile() const { return profile_; }
  const DeviceInfo& device() const { return profile_.log.devices.at(0).info; }
  double run_s() const { return run_s_; }  // How long one run takes.
  double gpu_ns() const { return gpu_ns_; }

 private:
  void pick_occurrences(Target& target, const Words& members, const Words& occurrences) const;

  CapturingRun profile_;  // With each dispatch timed alone.
  std::optional<measure::DispatchClasses> classes_;
  measure::Segments segments_;
  double run_s_ = 0;
  double gpu_ns_ = 0;
};

}  // namespace vkr
