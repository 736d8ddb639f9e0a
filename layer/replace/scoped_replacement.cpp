#include "layer/replace/scoped_replacement.h"

#include <algorithm>

#include "common/format/profile_log.h"
#include "common/vulkan/tables.h"
#include "layer/base/settings.h"
#include "layer/replace/folder_use.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

bool fits_device(const Device& device, const Groups& groups) {
  return std::ranges::equal(groups, device.facts.max_groups, std::less_equal());
}

// Each folder gets one of every `turns` consecutive turns. The order changes from one such block to
// the next, so that it cannot fall into step with a cycle of the application's.
uint32_t next_turn(Replacements::Rule& rule) {
  const uint32_t turns = settings().turns;
  const uint64_t count = rule.turns_chosen++;
  const uint64_t block = count / turns;
  return (count + (hash_of(bytes_at(&block, sizeof block)) >> 32) + settings().first_turn) % turns;
}

}  // namespace

bool can_defer_binds(const Device& device) {
  return settings().only_replaces() &&
         device.facts.application.api_version < VK_MAKE_API_VERSION(0, 1, 5, 0) &&
         std::ranges::none_of(device.facts.info.extensions, [](const std::string& name) {
           return find_extension(name) == nullptr || name.find("_commands") != std::string::npos ||
                  name == "VK_QCOM_tile_shading";
         });
}

void bind_if_needed(Device& device, VkCommandBuffer cmd, ComputeState& state) noexcept {
  const Pipeline* wanted = state.pipeline;
  if (wanted == nullptr || std::exchange(state.bound, wanted) == wanted) return;
  const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  if (wanted->shader_object != nullptr)
    device.next.CmdBindShadersEXT(cmd, 1, &stage, &wanted->shader_object);
  else
    device.next.CmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, wanted->handle);
}

ScopedReplacement::ScopedReplacement(Device& device, VkCommandBuffer cmd, ComputeState& state,
                                     Grid& grid, std::optional<uint32_t>& turn)
    : device_(device),
      cmd_(cmd),
      state_(state),
      grid_(grid),
      original_(state.pipeline),
      original_groups_(grid.groups) {
  Replacements::Rule* chosen = nullptr;
  std::optional<Groups> groups;
  for (Replacements::Rule& one : original_->replacements->rules()) {
    groups = one.rule.grid_for(grid.groups, grid.indirect != VK_NULL_HANDLE, state.push_constants);
    if (!groups || !fits_device(device, *groups)) continue;
    if (settings().turns != 0 && !turn) turn = next_turn(one);
    turn_ = turn;
    if (one.turn != turn.value_or(0)) continue;
    chosen = &one;
    break;
  }
  Pipeline* replacement = chosen == nullptr ? nullptr
                                            : original_->replacements->pipeline_for(
                                                  *chosen, grid.groups, state.push_constants);
  if (replacement == nullptr) {
    count_miss();
    return;
  }
  if (chosen->hits != nullptr) ++*chosen->hits;
  if (chosen->rule.then.push_constants) {
    state.push_constants.resize(
        std::max(state.push_constants.size(), chosen->rule.then.push_constants->size()));
    pushed_before_ = state.push_constants;
  }
  // Nothing may throw from here on, because the destructor would not run.
  state.pipeline = replacement;
  bind_if_needed(device, cmd, state);
  grid.groups = *groups;
  if (pushed_before_) push(*chosen->rule.then.push_constants);
}

ScopedReplacement::~ScopedReplacement() {
  if (!is_active()) return;
  if (pushed_before_) push(*pushed_before_);
  state_.pipeline = original_;
  if (!device_.defers_binds) bind_if_needed(device_, cmd_, state_);
  grid_.groups = original_groups_;
}

uint32_t ScopedReplacement::log_flags() const {
  return (is_active() ? +log::kReplaced : 0) | (turn_ ? (*turn_ + 1) << log::kTurnShift : 0);
}

// Pushes one word at a time, because vkCmdPushConstants must name exactly the stages whose ranges
// contain the bytes.
void ScopedReplacement::push(const Bytes& values) noexcept {
  const PipelineLayout& layout = *original_->layout;
  for (uint32_t at = 0; at < layout.push_bytes; at += 4) {
    VkShaderStageFlags stages = 0;
    for (const VkPushConstantRange& range : layout.push_ranges)
      if (at >= range.offset && at < range.offset + range.size) stages |= range.stageFlags;
    if ((stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
        std::memcmp(&values[at], &state_.push_constants[at], 4) == 0)
      continue;
    std::memcpy(&state_.push_constants[at], &values[at], 4);
    device_.next.CmdPushConstants(cmd_, original_->replacements->layout(), stages, at, 4,
                                  &values[at]);
  }
}

}  // namespace vkr::layer
