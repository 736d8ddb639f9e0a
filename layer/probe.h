#pragma once

#include <optional>

#include "layer/plan.h"
#include "layer/staging.h"

namespace vkr::layer {

// Copies of a dispatch's memory, recorded before and after it in the application's command buffer.
// It must live for as long as that command buffer can run.
class Probe {
 public:
  enum Moment { kBefore, kAfter };

  // `repeats`: the command buffer may be submitted more than once.
  Probe(Device& device, Plan plan, bool repeats);
  // For a dispatch that cannot be captured. It records nothing.
  Probe(Device& device, std::string refusal) : device_(device), refusal_(std::move(refusal)) {}

  void record(VkCommandBuffer cmd, Moment moment) const noexcept;
  // Throws unless the copies, if submitted now, make a true capture.
  void expect_usable() const;

  const Plan& plan() const { return plan_; }
  bool repeats() const { return repeats_; }
  const Staging& staging() const { return *staging_; }
  Staging make_staging() const;
  static size_t slot(size_t region, Moment moment) { return 2 * region + moment; }

 private:
  Device& device_;
  std::string refusal_;
  Plan plan_;
  bool repeats_ = false;
  std::optional<Staging> staging_;
};

// Everything before it finishes, and is visible to everything after it and to the host.
void record_full_barrier(const Device& device, VkCommandBuffer cmd);

}  // namespace vkr::layer
