// What an application spends its GPU time on, as three runs of it show.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/application/capture_run.h"
#include "replay/application/dispatch_checks.h"
#include "replay/application/trial.h"
#include "replay/search/optimize/schedule.h"
#include "replay/search/optimize/size_bands.h"

namespace vkr {

// A band of sizes that costs enough to be worth a search.
struct Target {
  SizeBand band;
  measure::DispatchClass dispatches;  // The band's costliest class, which is searched.
  uint64_t count = 0;
  // Of the GPU time, with each dispatch run alone: that of the band, and that of the one class.
  double share = 0;
  double class_share = 0;
  uint64_t typical_occurrence = 0;
};

class Workload {
 public:
  // Runs the application. It takes no time from a run that fills the driver's shader cache.
  explicit Workload(const TrialOptions& options);

  // The costliest first.
  std::vector<Target> costliest(const Selector& selector, size_t max_count);
  // Of the dispatches to which the rule applies: those with the greatest and the least grid, and
  // the last. Unless the change is equivalent, and so does not rest on such checks, the first and
  // some with other push constants follow.
  std::vector<SampledDispatch> sample(const ShaderRule& rule) const;
  // The least and the greatest value in the dispatches to which the rule applies.
  std::pair<double, double> range_of(const Expression& value, const ShaderRule& rule) const;
  // Whether the application lets dispatches of the two targets overlap.
  bool overlap(const Target& a, const Target& b) const;

  measure::DispatchClasses& classes() { return *classes_; }
  const CapturingRun& profile() const { return profile_; }
  const DeviceInfo& device() const { return profile_.log.devices.at(0).info; }
  const RunCost& cost() const { return cost_; }
  double gpu_ns() const { return gpu_ns_; }

 private:
  using DispatchVisitor = std::function<void(uint32_t index, const Groups&, const Bytes& pushed)>;
  void visit_dispatches(const ShaderRule& rule, const DispatchVisitor& visit) const;

  CapturingRun profile_;  // With each dispatch timed alone.
  Words occurrences_;     // Of each of its dispatches.
  std::optional<measure::DispatchClasses> classes_;
  measure::Segments segments_;
  RunCost cost_;
  double gpu_ns_ = 0;
};

}  // namespace vkr
