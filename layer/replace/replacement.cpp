#include "layer/replace/replacement.h"

#include <algorithm>
#include <set>

#include "common/format/pipeline_info.h"
#include "common/format/profile_log.h"
#include "common/vulkan/tables.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// The flags that a replacement inherits. The other flags control how a pipeline is created, or
// relate it to other pipelines.
constexpr uint64_t kKeptFlags =
    VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT |
    VK_PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT | newer::kPipeline64BitIndexing;

// What has become of the folder in this process.
struct FolderUse {
  std::mutex mutex;
  std::set<std::string> shaders;   // The hashes of those that were replaced in a dispatch.
  std::set<std::string> problems;  // Each has been reported.
  bool is_tied = false;
  bool was_used = false;  // The folder applies to a device of the application.
};

FolderUse& folder_use() {
  static auto* const value = new FolderUse();
  return *value;
}

// An application may create many pipelines of one shader, and many devices.
bool is_new_problem(const std::string& message) {
  const std::lock_guard lock(folder_use().mutex);
  return folder_use().problems.insert(message).second;
}

// A driver may crash if a shader uses bindings or push constants that the layout does not have.
void expect_compatible(Pipeline& replacement, Pipeline& original) {
  const PipelineLayout& layout = *original.layout;
  const spirv::Interface& interface = replacement.interface();
  for (const spirv::Resource& resource : interface.resources) {
    if (!resource.access.used || resource.set == kAddressedSet) continue;
    const LayoutBinding* declared = resource.set < layout.sets.size() && layout.sets[resource.set]
                                        ? layout.sets[resource.set]->find(resource.binding)
                                        : nullptr;
    if (declared == nullptr || resource.count > declared->count ||
        !spirv::can_bind(resource, declared->type))
      throw Error::bad_input(
          "its {} is missing from the application's pipeline layout, or has another type or a "
          "smaller count there",
          binding_text(resource.set, resource.binding));
  }
  if (interface.push_bytes > std::max<uint64_t>(layout.push_bytes, original.interface().push_bytes))
    throw Error::bad_input("it has {} bytes of push constants, and the application's layout has {}",
                           interface.push_bytes, layout.push_bytes);
}

// A rule matches pipelines whatever their stage flags and robustness, so it changes those only
// where its two sides differ.
PipelineState replaced_state(const PipelineState& original, const ReplaceRule& rule) {
  PipelineState state = rule.then.pipeline.value_or(original);
  state.flags = original.flags & kKeptFlags;
  if (!rule.when.pipeline || !rule.then.pipeline) return state;
  if (rule.when.pipeline->robustness == state.robustness) state.robustness = original.robustness;
  const uint32_t changed = rule.when.pipeline->stage_flags ^ state.stage_flags;
  state.stage_flags = (state.stage_flags & changed) | (original.stage_flags & ~changed);
  if (state.required_subgroup_size != 0)
    state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT;
  return state;
}

std::shared_ptr<Replacement> make_replacement(Device& device, Pipeline& original,
                                              const ReplaceRule& rule,
                                              const std::shared_ptr<const ShaderCode>& code) {
  auto made = std::make_shared<Replacement>();
  made->rule = rule;
  Pipeline& replacement = made->pipeline;
  replacement.code = code;
  replacement.layout = original.layout;
  if (original.layout->handle == VK_NULL_HANDLE)
    throw Error::could_not("it is a shader object, which cannot be replaced");
  replacement.state = replaced_state(original.state, rule);
  expect_compatible(replacement, original);
  if (const auto& pushed = rule.then.push_constants) {
    if (pushed->size() != original.layout->push_bytes)
      throw Error::bad_input(
          "its rule gives {} bytes of push constants, and the application's layout has {}",
          pushed->size(), original.layout->push_bytes);
    const std::lock_guard lock(device.resource_mutex);
    made->retained_layout = original.layout->retain();
  }

  const VkShaderModuleCreateInfo words{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                       code->words.size() * 4, code->words.data()};
  const auto module = VKR_CREATE(device.next, device.handle, ShaderModule, words);
  const PipelineInfo info(replacement.state, replacement.state.flags, module.get(),
                          original.layout->handle);
  expect_success(device.next.CreateComputePipelines(device.handle, VK_NULL_HANDLE, 1, info.get(),
                                                    nullptr, &replacement.handle),
                 "vkCreateComputePipelines");
  made->handle = {device.handle, replacement.handle, device.next.DestroyPipeline};
  return made;
}

void add_rules(Device& device, Pipeline& pipeline, const std::vector<ShaderRule>& rules,
               uint32_t turn) {
  std::map<const Words*, std::shared_ptr<const ShaderCode>> codes{{nullptr, pipeline.code}};
  for (const ShaderRule& one : rules) {
    if (!one.rule.matches_pipeline(pipeline.state)) continue;
    std::shared_ptr<const ShaderCode>& code = codes[one.code.get()];
    if (!code) code = std::make_shared<const ShaderCode>(*one.code);
    pipeline.replacements.push_back(make_replacement(device, pipeline, one.rule, code));
    pipeline.replacements.back()->turn = turn;
  }
}

// Returns false if the folder's files for the pipeline cannot be used.
bool add_from_folder(Device& device, Pipeline& pipeline, const Path& folder, uint32_t turn) {
  std::string subject;
  try {
    const std::vector<ShaderRule> rules = read_shader_rules(folder, pipeline.code->hash);
    subject =
        strf("the replacement for {} in {} cannot be used: ", pipeline.code->hash, folder.string());
    add_rules(device, pipeline, rules, turn);
    return true;
  } catch (const Error& error) {
    const std::string message = own_shader_runs(subject + error.what());
    if (is_new_problem(message)) report_failure(message);
    return false;
  }
}

bool fits_device(const Device& device, const Groups& groups) {
  return std::ranges::equal(groups, device.facts.max_groups, std::less_equal());
}

// Each folder gets one of every `turns` consecutive turns. The order changes from one such block to
// the next, so that it cannot fall into step with a cycle of the application's.
uint32_t next_turn(Replacement& replacement) {
  const uint32_t turns = settings().turns;
  const uint64_t count = replacement.turns_chosen++;
  const uint64_t block = count / turns;
  return (count + (hash_of(bytes_at(&block, sizeof block)) >> 32) + settings().first_turn) % turns;
}

}  // namespace

bool replacements_apply_to(const DeviceInfo& device) {
  std::optional<DeviceTie> tie;
  try {
    tie = read_device_tie(settings().replace);
  } catch (const Error& error) {
    const std::string message = own_shader_runs(error.what());
    if (is_new_problem(message)) report_failure(message);
    return false;
  }
  const bool applies = !tie || *tie == DeviceTie::of(device);
  if (!applies) {
    const std::string message =
        strf("{} is ignored: it was made for {}, and this is {}", settings().replace.string(),
             tie->text(), DeviceTie::of(device).text());
    if (is_new_problem(message)) report_note(message);
  }
  FolderUse& use = folder_use();
  const std::lock_guard lock(use.mutex);
  use.is_tied = tie.has_value();
  use.was_used = use.was_used || applies;
  return applies;
}

void add_replacements(Device& device, Pipeline& pipeline) {
  if (!pipeline.code || !pipeline.layout) return;
  const uint32_t turns = settings().turns;
  for (uint32_t turn = 0; turn < std::max(turns, 1U); ++turn) {
    const Path folder = turns == 0 ? settings().replace : settings().replace / strf("{}", turn);
    if (!add_from_folder(device, pipeline, folder, turn)) return pipeline.replacements.clear();
  }
}

ScopedReplacement::ScopedReplacement(Device& device, VkCommandBuffer cmd, ComputeState& state,
                                     Grid& grid, std::optional<uint32_t>& turn)
    : device_(device),
      cmd_(cmd),
      state_(state),
      grid_(grid),
      original_(state.pipeline),
      original_groups_(grid.groups) {
  Replacement* chosen = nullptr;
  std::optional<Groups> groups;
  for (const std::shared_ptr<Replacement>& one : original_->replacements) {
    groups = one->rule.grid_for(grid.groups, grid.indirect != VK_NULL_HANDLE, state.push_constants);
    if (!groups || !fits_device(device, *groups)) continue;
    if (settings().turns != 0 && !turn) turn = next_turn(*one);
    turn_ = turn;
    if (one->turn != turn.value_or(0)) continue;
    chosen = one.get();
    break;
  }
  if (chosen == nullptr) return;
  if (const std::lock_guard lock(folder_use().mutex);
      folder_use().shaders.insert(original_->code->hash).second)
    report_note(
        strf("shader {} is replaced from {}", original_->code->hash, settings().replace.string()));
  if (chosen->rule.then.push_constants) {
    state.push_constants.resize(
        std::max(state.push_constants.size(), chosen->rule.then.push_constants->size()));
    pushed_before_ = state.push_constants;
  }
  // Nothing may throw from here on, because the destructor would not run.
  device.next.CmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, chosen->handle.get());
  state.pipeline = &chosen->pipeline;
  grid.groups = *groups;
  if (pushed_before_) push(*chosen->rule.then.push_constants);
}

ScopedReplacement::~ScopedReplacement() {
  if (!is_active()) return;
  if (pushed_before_) push(*pushed_before_);
  device_.next.CmdBindPipeline(cmd_, VK_PIPELINE_BIND_POINT_COMPUTE, original_->handle);
  state_.pipeline = original_;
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
    device_.next.CmdPushConstants(cmd_, layout.handle, stages, at, 4, &values[at]);
  }
}

void report_unused_replacements() {
  if (!settings().replaces()) return;
  FolderUse& use = folder_use();
  const std::lock_guard lock(use.mutex);
  // A problem that was reported has said why nothing was replaced.
  if (!use.problems.empty()) return;
  if (use.is_tied) {
    if (use.was_used && use.shaders.empty())
      report_note(strf("{} changed nothing: the application ran none of the shapes that it is for",
                       settings().replace.string()));
    return;
  }
  for (const std::string& shader : replaced_shaders(settings().replace)) {
    if (use.shaders.contains(shader)) continue;
    const Path spirv = settings().replace / (shader + ".spv");
    std::error_code ignored;
    report_note(strf(
        "{} never ran: the application dispatched no shader with that hash to which it applies",
        (fs::exists(spirv, ignored) ? spirv : Path(spirv).replace_extension(".json")).string()));
  }
}

}  // namespace vkr::layer
