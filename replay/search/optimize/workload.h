// What an application spends its GPU time on, as three runs of it show.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/application/capture_run.h"
#include "replay/application/dispatch_checks.h"
#include "replay/application/trial.h"
#include "replay/model/optimize.h"

namespace vkr {

// A class of dispatches that costs enough to be worth a search.
struct Target {
  uint32_t number = 0;  // Of its class.
  measure::DispatchClass dispatches;
  uint64_t count = 0;
  double share = 0;  // Of the GPU time, with each dispatch run alone.
  uint64_t typical_occurrence = 0;
  // The sizes that are nearer to this target's than to that of another target of its pipeline.
  // There are none if another has the same size.
  std::optional<SizeRange> own_sizes;
};

class Workload {
 public:
  // Runs the application. The first run only fills the driver's shader cache.
  explicit Workload(const TrialOptions& options);

  // The costliest first.
  std::vector<Target> costliest(const Selector& selector, size_t max_count);
  // Of the dispatches to which the rule applies: the first, the last, and some with other grids or
  // push constants, among them those with the least and the greatest values.
  // An equivalent change for one shape does not rest on such checks, and gets only the last.
  std::vector<SampledDispatch> sample(const ShaderRule& rule) const;
  // The least and the greatest value in the dispatches to which the rule applies.
  std::pair<double, double> range_of(const Expression& value, const ShaderRule& rule) const;
  // Whether the application lets dispatches of the two classes overlap.
  bool overlap(uint32_t a, uint32_t b) const;

  measure::DispatchClasses& classes() { return *classes_; }
  const CapturingRun& profile() const { return profile_; }
  const DeviceInfo& device() const { return profile_.log.devices.at(0).info; }
  double run_s() const { return run_s_; }  // How long one run takes.
  double gpu_ns() const { return gpu_ns_; }

 private:
  using DispatchVisitor = std::function<void(uint32_t index, const Groups&, const Bytes& pushed)>;
  void visit_dispatches(const ShaderRule& rule, const DispatchVisitor& visit) const;

  CapturingRun profile_;  // With each dispatch timed alone.
  Words occurrences_;     // Of each of its dispatches.
  std::optional<measure::DispatchClasses> classes_;
  measure::Segments segments_;
  double run_s_ = 0;
  double gpu_ns_ = 0;
};

}  // namespace vkr
