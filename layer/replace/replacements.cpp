#include "layer/replace/replacements.h"

#include <algorithm>

#include "common/base/parallel.h"
#include "common/format/pipeline_info.h"
#include "common/os/signals.h"
#include "common/vulkan/tables.h"
#include "layer/base/settings.h"
#include "layer/replace/folder_use.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// The flags that a replacement inherits. The other flags control how a pipeline is created, or
// relate it to other pipelines.
constexpr uint64_t kKeptFlags =
    VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT |
    VK_PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT | newer::kPipeline64BitIndexing;

// So many are created with the application's pipeline. Any others wait for their first dispatch.
constexpr size_t kMostEarlyPipelines = 16;
// An application whose sizes keep changing must not keep compiling.
constexpr size_t kMostPipelinesOfRule = 64;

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

std::string unusable_text(const Pipeline& pipeline, const Error& error) {
  return strf("the replacement for {} in {} cannot be used: {}", pipeline.code->hash,
              settings().replace.string(), error.what());
}

}  // namespace

std::shared_ptr<Replacements> Replacements::create(Device& device, Pipeline& original,
                                                   const VkPipelineLayoutCreateInfo* own_layout) {
  if (!original.code || !original.layout) return nullptr;
  auto made = std::make_shared<Replacements>(device, original);
  const uint32_t turns = settings().turns;
  try {
    for (uint32_t turn = 0; turn < std::max(turns, 1U); ++turn)
      made->read_rules(turns == 0 ? settings().replace : settings().replace / strf("{}", turn),
                       turn);
  } catch (const Error& error) {
    report_own_shader_runs(error.what());
    return nullptr;
  }
  if (made->rules_.empty()) return made->shader_has_rules_ ? made : nullptr;
  try {
    made->create_first_pipelines(own_layout);
  } catch (const Error& error) {
    report_own_shader_runs(unusable_text(original, error));
    return nullptr;
  }
  return made;
}

void Replacements::read_rules(const Path& folder, uint32_t turn) {
  const std::vector<ShaderRule> all = read_shader_rules(folder, original_.code->hash);
  std::map<const Words*, std::shared_ptr<const ShaderCode>> codes{{nullptr, original_.code}};
  shader_has_rules_ = shader_has_rules_ || !all.empty();
  HitCounts* counts = all.empty() ? nullptr : hit_counts();
  if (counts != nullptr) ++counts->pipelines(original_.code->hash);
  for (const ShaderRule& one : all) {
    if (!one.rule.matches_pipeline(original_.state)) continue;
    std::shared_ptr<const ShaderCode>& code = codes[one.code.get()];
    if (!code) code = std::make_shared<const ShaderCode>(*one.code);
    Rule& rule = rules_.emplace_back(one.rule, code, turn);
    if (counts != nullptr) rule.hits = &counts->hits(one.shader, &one - all.data());
  }
}

void Replacements::create_first_pipelines(const VkPipelineLayoutCreateInfo* own_layout) {
  if (!original_.unsupported_reason.empty()) throw Error(kCouldNot, original_.unsupported_reason);
  if (own_layout != nullptr)
    own_layout_ = VKR_CREATE(device_.next, device_.handle, PipelineLayout, *own_layout);
  layout_ = own_layout != nullptr ? own_layout_.get() : original_.layout->handle;
  bool needs_layout_later = false;
  for (const Rule& one : rules_) {
    const std::optional<Bytes>& pushed = one.rule.then.push_constants;
    if (pushed && pushed->size() != original_.layout->push_bytes)
      throw Error::bad_input(
          "its rule gives {} bytes of push constants, and the application's layout has {}",
          pushed->size(), original_.layout->push_bytes);
    const bool is_early = created_.size() < kMostEarlyPipelines;
    if (is_early) describe_pipeline(one, one.rule.state_for(original_.state));
    needs_layout_later = needs_layout_later || pushed || !is_early || !one.rule.constants.empty();
  }
  compile_all();
  if (!needs_layout_later || own_layout != nullptr) return;
  const std::lock_guard lock(device_.resource_mutex);
  retained_layout_ = original_.layout->retain();
}

// A driver may take seconds for each, and the application waits for them.
void Replacements::compile_all() {
  std::vector<Created*> all;
  for (const auto& [key, made] : created_) all.push_back(made.get());
  parallel_for(
      all.size(), [&](size_t i) { compile(*all[i]); }, os::start_thread_without_signals);
}

Replacements::Created& Replacements::describe_pipeline(const Rule& rule, PipelineState state) {
  state.flags &= kKeptFlags;
  if (const auto found = created_.find({rule.code->hash, state}); found != created_.end())
    return *found->second;
  auto made = std::make_unique<Created>();
  Pipeline& pipeline = made->pipeline;
  pipeline.code = rule.code;
  pipeline.layout = original_.layout;
  pipeline.state = state;
  pipeline.name = original_.name_for(name_);
  expect_compatible(pipeline, original_);
  return *(created_[{rule.code->hash, state}] = std::move(made));
}

void Replacements::compile(Created& made) const {
  Pipeline& pipeline = made.pipeline;
  const PipelineState& state = pipeline.state;
  if (made.handle.get() != VK_NULL_HANDLE) return;
  // A shader object needs no flag for descriptor buffers, and a pipeline does.
  uint64_t flags = state.flags;
  for (const std::shared_ptr<const IndexedLayout>& set : original_.layout->sets)
    if (set && (set->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT) != 0)
      flags |= VK_PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT;
  const VkShaderModuleCreateInfo words{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                       pipeline.code->words.size() * 4,
                                       pipeline.code->words.data()};
  const auto module = VKR_CREATE(device_.next, device_.handle, ShaderModule, words);
  const PipelineInfo info(state, flags, module.get(), layout_);
  expect_success(device_.next.CreateComputePipelines(device_.handle, VK_NULL_HANDLE, 1, info.get(),
                                                     nullptr, &pipeline.handle),
                 "vkCreateComputePipelines");
  made.handle = {device_.handle, pipeline.handle, device_.next.DestroyPipeline};
}

Pipeline* Replacements::pipeline_for(Rule& rule, const Groups& groups, ByteView pushed) {
  std::vector<double> values;
  for (const auto& [id, formula] : rule.rule.constants)
    values.push_back(formula.evaluate(groups, pushed));
  const std::lock_guard lock(mutex_);
  if (const auto found = rule.pipelines.find(values); found != rule.pipelines.end())
    return found->second;
  if (rule.pipelines.size() == kMostPipelinesOfRule) return nullptr;
  Pipeline*& pipeline = rule.pipelines[values];
  try {
    Created& made = describe_pipeline(rule, rule.rule.state_for(original_.state, groups, pushed));
    compile(made);
    pipeline = &made.pipeline;
    note_replaced(original_.code->hash);
  } catch (const Error& error) {
    report_own_shader_runs(unusable_text(original_, error));
  }
  return pipeline;
}

void Replacements::set_name(const std::string& name,
                            const std::function<void(VkPipeline)>& forward) {
  const std::lock_guard lock(mutex_);
  name_ = name;
  for (const auto& [key, made] : created_) {
    if (made->handle.get() != VK_NULL_HANDLE) forward(made->handle.get());
    const std::lock_guard name_lock(made->pipeline.mutex);
    made->pipeline.name = original_.name_for(name);
  }
}

}  // namespace vkr::layer
