// Binds a replacement for the dispatches that a rule matches.
#pragma once

#include "layer/replace/replacements.h"

namespace vkr::layer {

// Whether the layer sees every command of this device that uses the bound compute pipeline. A
// pipeline that has replacements is then bound only when a dispatch shows which one is needed, so
// that replacing costs no further bind.
bool can_defer_binds(const Device& device);

// Binds `state.pipeline`, unless the driver has it bound.
void bind_if_needed(Device& device, VkCommandBuffer cmd, ComputeState& state) noexcept;

// Applies the first matching rule to the dispatch that is being recorded. The constructor binds the
// replacement, pushes its constants, and updates `state` and `grid`. The destructor restores all of
// them. The replacement stays bound only if the device defers binds.
class ScopedReplacement {
 public:
  // With VKREPLAY_ALTERNATE, only the rules of the folder `turn` count. If it is empty and a rule
  // of any folder matches, the next turn is chosen and stored in it.
  ScopedReplacement(Device& device, VkCommandBuffer cmd, ComputeState& state, Grid& grid,
                    std::optional<uint32_t>& turn);
  ScopedReplacement(const ScopedReplacement&) = delete;
  ScopedReplacement& operator=(const ScopedReplacement&) = delete;
  ~ScopedReplacement();

  bool is_active() const { return state_.pipeline != original_; }
  uint32_t log_flags() const;

 private:
  void push(const Bytes& values) noexcept;

  Device& device_;
  VkCommandBuffer cmd_;
  ComputeState& state_;
  Grid& grid_;
  Pipeline* original_;
  Groups original_groups_;
  std::optional<Bytes> pushed_before_;
  std::optional<uint32_t> turn_;
};

}  // namespace vkr::layer
