// Runs the shaders in the folder of VKREPLAY_REPLACE in place of the application's. The
// application's pipeline is always created too. The replacement is bound only for the dispatches
// that a rule matches.
#pragma once

#include "common/format/replace_folder.h"
#include "common/vulkan/owned.h"
#include "layer/state/recording.h"

namespace vkr::layer {

// A rule, and the pipeline that was created for it.
struct Replacement {
  ReplaceRule rule;
  // Keeps the VkPipelineLayout valid, because vkCmdPushConstants needs it.
  std::shared_ptr<KeepAlive> retained_layout;
  Owned<VkPipeline> handle;
  Pipeline pipeline;
  uint32_t turn = 0;  // The number of its folder, with VKREPLAY_ALTERNATE.
  std::atomic<uint64_t> turns_chosen = 0;
};

// Whether the folder may be used on this device. If not, a note says why.
bool replacements_apply_to(const DeviceInfo& device);

// Creates the replacements for a pipeline that the application has just created. If one is not
// compatible with the pipeline's layout, that is reported and the pipeline gets none.
void add_replacements(Device& device, Pipeline& pipeline);

// Applies the first matching rule to the dispatch that is being recorded. The constructor binds the
// replacement, pushes its constants, and updates `state` and `grid`. The destructor restores all of
// them. No replacement stays bound, because the next dispatch may be one that the layer does not
// see, or one after the layer has failed.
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

// Prints a note for each shader of the folder that was replaced in no dispatch, or one note if
// a folder of rules replaced none.
void report_unused_replacements();

}  // namespace vkr::layer
