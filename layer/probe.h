#pragma once

#include "layer/plan.h"

namespace vkr::layer {

// Copies of a dispatch's memory, recorded before and after it in the application's command buffer.
// It must live for as long as that command buffer can run.
class Probe {
 public:
  // `repeats`: the command buffer may be submitted more than once.
  Probe(Device& device, Plan plan, bool repeats)
      : device_(device),
        plan_(std::move(plan)),
        repeats_(repeats),
        staging_(plan_.snapshot.make_staging(device)) {}
  // For a dispatch that cannot be captured. It records nothing.
  Probe(Device& device, std::string refusal) : device_(device), refusal_(std::move(refusal)) {}

  void record(VkCommandBuffer cmd, Snapshot::Moment moment) const noexcept;
  // What the update-after-bind descriptors refer to now. Throws unless the copies can make a true
  // capture.
  std::vector<Source> sources_at_submission() const;

  const Plan& plan() const { return plan_; }
  bool repeats() const { return repeats_; }
  const Staging& staging() const { return *staging_; }

 private:
  Device& device_;
  std::string refusal_;
  Plan plan_;
  bool repeats_ = false;
  std::optional<Staging> staging_;
};

}  // namespace vkr::layer
