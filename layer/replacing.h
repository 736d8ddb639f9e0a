// VKREPLAY_REPLACE. The application's pipeline is always made too, and ours is bound in its place
// only for the dispatches that a rule covers.
#pragma once

#include <atomic>

#include "common/format/replace_rules.h"
#include "common/vulkan/owned.h"
#include "layer/plan.h"
#include "layer/recording.h"

namespace vkr::layer {

struct Replacement {
  ReplaceRule rule;
  std::shared_ptr<Loan> layout_loan;  // The layout's handle is needed to push constants.
  Owned<VkPipeline> handle;
  Pipeline pipeline;
};

// For a pipeline that has just been made. One that does not fit is reported and left out.
void add_replacements(Device& device, Pipeline& pipeline);

// While this lives, the command buffer's state is that of the dispatch as it is to run.
class Substitution {
 public:
  Substitution(Device& device, VkCommandBuffer cmd, ComputeState& state, Grid& grid);
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution();

  bool any() const { return state_.substitute != nullptr; }

 private:
  void push(const Bytes& values) noexcept;

  Device& device_;
  VkCommandBuffer cmd_;
  ComputeState& state_;
  Pipeline* original_;
  std::optional<Bytes> pushed_before_;
};

// Without a listener: names the files whose shaders never ran.
void report_unused_replacements();

}  // namespace vkr::layer
