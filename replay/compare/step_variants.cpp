#include "replay/compare/step_variants.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/vulkan/descriptor_types.h"
#include "replay/compare/step_bindings.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

QueueCommand barrier_between_shaders() {
  return {.src_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
          .src_access = VK_ACCESS_SHADER_WRITE_BIT,
          .dst_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
          .dst_access =
              VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_UNIFORM_READ_BIT};
}

bool is_named(const spirv::Resource& resource, const std::string& name) {
  return !views_named({.views = {View{resource.set, resource.binding}}}, {.resources = {resource}},
                      name)
              .empty();
}

// Gives the dispatch these descriptors at the shader's binding.
void add_binding(Dispatch& dispatch, const spirv::Resource& resource, std::vector<View> views,
                 LayoutBinding declared) {
  for (View& view : views) {
    view.set = resource.set;
    view.binding = resource.binding;
    // Any buffer can be bound as the kind that the shader declares.
    if (is_buffer_descriptor(view.type) && is_buffer_descriptor(resource.type) &&
        !spirv::can_bind(resource, declared.type))
      view.type = resource.type;
    dispatch.views.push_back(view);
  }
  if (resource.set == kAddressedSet) return;
  if (resource.set >= kMaxSets)
    throw Error::bad_input("a shader may use at most {} descriptor sets", kMaxSets);
  if (declared.type != VK_DESCRIPTOR_TYPE_MUTABLE_EXT) declared.type = views[0].type;
  declared.binding = resource.binding;
  dispatch.set_layouts.resize(resource.set + 1);
  dispatch.set_layouts.back().bindings.push_back(declared);
}

}  // namespace

StepVariants::StepVariants(const CaptureFolder& folder, const std::vector<std::string>& scratch,
                           std::string compiler)
    : folder_(folder),
      steps_(folder.steps()),
      compiler_(std::move(compiler)),
      sequence_(with_steps(folder.stored())),
      scratch_(find_scratch(folder, sequence_, steps_, scratch)) {
  if (sequence_.outputs_hashed || sequence_.lost_device)
    throw Error::bad_input(
        "{} does not hold its outputs, which a variant with bindings of its own needs",
        folder.path().string());
}

VariantMaker& StepVariants::maker_of(uint32_t step) {
  if (const auto known = makers_.find(step); known != makers_.end()) return known->second;
  return makers_
      .try_emplace(step, step_folders_.emplace_back(folder_, StepRange{step, step}), compiler_)
      .first->second;
}

StepShaders StepVariants::make(const VariantSpec& spec) {
  std::vector<VariantSpec> specs{spec};
  specs[0].then.clear();
  specs.insert(specs.end(), spec.then.begin(), spec.then.end());
  const bool is_one_for_one = specs.size() == steps_.size();
  StepShaders shaders;
  for (uint32_t i = 0; i < specs.size(); ++i) {
    const uint32_t base = specs[i].base_step.value_or(steps_.first + (is_one_for_one ? i : 0));
    StepShader& one =
        shaders.emplace_back(bind(maker_of(base).make_unbound(specs[i], !specs[i].binds.empty()),
                                  specs[i], base, is_one_for_one || specs[i].base_step));
    one.commands = commands_before(i, specs.size());
  }
  return shaders;
}

StepShaders StepVariants::in_place_of_step(const Shader& shader) const {
  return {{sequence_.steps[steps_.first], shader}};
}

std::vector<uint32_t> StepVariants::like_steps() const {
  const std::vector<Step>& steps = sequence_.steps;
  const Step& own = steps[steps_.first];
  StepRange group = steps_;
  while (group.first > 0 && steps[group.first].commands.empty()) --group.first;
  while (group.last + 1 < steps.size() && steps[group.last + 1].commands.empty()) ++group.last;
  const auto settings = [](const Step& step) {
    return std::tie(step.shader, step.pipeline, step.groups, step.base_group, step.push_constants);
  };
  std::vector<uint32_t> like;
  for (uint32_t i = group.first; i <= group.last; ++i)
    if (i != steps_.first && settings(steps[i]) == settings(own)) like.push_back(i);
  return like;
}

// With one shader for each step, the copies and fills between the steps stay. Otherwise the variant
// takes their place too.
std::vector<QueueCommand> StepVariants::commands_before(size_t index, size_t count) const {
  std::vector<QueueCommand> commands;
  if (index > 0 && count == steps_.size())
    commands = sequence_.steps[steps_.first + index].commands;
  for (uint32_t i = steps_.first + 1; count != steps_.size() && i <= steps_.last; ++i)
    if (std::ranges::count(sequence_.steps[i].commands, QueueCommand::kWrite, &QueueCommand::kind) >
        0)
      throw Error::bad_input(
          "data comes from outside the sequence before step {}, so a variant needs one shader for "
          "each of steps {}",
          i, steps_.text());
  // The new shader may depend on the one before, even if the step did not.
  if (index > 0 && (commands.empty() || commands.back().kind != QueueCommand::kBarrier))
    commands.emplace_back();
  if (index > 0)
    for (const auto mask : {&QueueCommand::src_stages, &QueueCommand::src_access,
                            &QueueCommand::dst_stages, &QueueCommand::dst_access})
      commands.back().*mask |= barrier_between_shaders().*mask;
  return commands;
}

// What a shader writes comes from the last step that writes that binding. All else comes from the
// first step that uses it.
std::pair<uint32_t, std::vector<View>> StepVariants::default_views(
    const spirv::Resource& resource, std::optional<uint32_t> preferred) {
  std::pair<int, uint32_t> best{0, 0};
  std::vector<View> views;
  for (uint32_t i = steps_.first; i <= steps_.last + (preferred ? 1 : 0); ++i) {
    const uint32_t step = i <= steps_.last ? i : *preferred;
    const spirv::Interface& interface = maker_of(step).captured().interface;
    std::vector<View> found =
        views_named(sequence_.steps[step], interface,
                    resource.set == kAddressedSet ? "addressed"
                                                  : strf("{}.{}", resource.set, resource.binding));
    const spirv::Resource* own = interface.find(resource.set, resource.binding);
    if (found.empty() || own == nullptr) continue;
    const bool both_write = resource.access.written && own->access.written;
    const int rank = i > steps_.last ? 4 : 1 + (own->access.used ? 1 : 0) + (both_write ? 1 : 0);
    if (rank < best.first || (rank == best.first && !both_write)) continue;
    best = {rank, step};
    views = std::move(found);
  }
  return {best.second, views};
}

View StepVariants::new_memory(const std::string& name, const std::string& size) {
  constexpr uint64_t kMaxNewBytes = 4ULL << 30;
  const std::optional<uint64_t> size_bytes = parse_unsigned(size);
  if (!size_bytes || *size_bytes == 0 || *size_bytes > kMaxNewBytes)
    throw Error::bad_input("{}:{} is neither STEP:BINDING nor NAME:BYTES with up to {} bytes", name,
                           size, kMaxNewBytes);
  const auto [entry, is_new] =
      new_regions_.try_emplace({name, *size_bytes}, sequence_.regions.size());
  if (is_new) {
    sequence_.regions.push_back(
        {.size_bytes = *size_bytes, .memory_properties = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT});
    scratch_.emplace_back(Range{0, *size_bytes});
  }
  return {.region = entry->second, .range = {0, *size_bytes}, .buffer_name = name};
}

StepShader StepVariants::bind(Shader shader, const VariantSpec& spec, uint32_t base,
                              bool prefers_base) {
  Dispatch dispatch = sequence_.steps[base];
  dispatch.views.clear();
  dispatch.missing.clear();
  dispatch.set_layouts.clear();
  for (const Assignment& given : spec.binds)
    if (std::ranges::none_of(shader.interface.resources, [&](const spirv::Resource& resource) {
          return is_named(resource, given.name);
        }))
      throw Error::bad_input("--bind {}: the shader has no such binding", given.name);
  std::vector<std::string> origins;
  for (const spirv::Resource& resource : shader.interface.resources) {
    if (!resource.access.used) continue;
    auto [step, views] = default_views(resource, prefers_base ? std::optional(base) : std::nullopt);
    const auto given = std::ranges::find_if(
        spec.binds, [&](const Assignment& one) { return is_named(resource, one.name); });
    if (given != spec.binds.end()) {
      const size_t colon = given->value.find(':');
      const std::string first = given->value.substr(0, colon);
      const std::string second = colon == std::string::npos ? "" : given->value.substr(colon + 1);
      const std::optional<uint64_t> number = parse_unsigned(first);
      views = number ? views_of_step(folder_, sequence_, *number, second)
                     : std::vector{new_memory(first, second)};
      if (views.empty())
        throw Error::bad_input("--bind {}={}: step {} has no binding \"{}\"", given->name,
                               given->value, first, second);
      step = number.value_or(kMaxSteps);
    } else if (views.empty()) {
      throw Error::bad_input("{} uses {}, which none of the steps has; give it memory with --bind",
                             shader.label, shader.describe_binding(resource.set, resource.binding));
    } else if (resource.set != kAddressedSet) {
      origins.push_back(strf("{}.{} from step {}", resource.set, resource.binding, step));
    }
    LayoutBinding declared{0, views[0].type, 1};
    if (step != kMaxSteps && views[0].set != kAddressedSet) {
      declared = *sequence_.steps[step].set_layouts[views[0].set].find(views[0].binding);
      for (const MissingDescriptors& missing : sequence_.steps[step].missing)
        if (missing.set == views[0].set && missing.binding == views[0].binding)
          dispatch.missing.push_back(
              {resource.set, resource.binding, missing.elements, missing.reason});
    }
    add_binding(dispatch, resource, std::move(views), declared);
  }
  if (steps_.size() > 1 && !prefers_base && !origins.empty())
    shader.notes.push_back("its bindings are " + join(origins, ", "));
  Capture bound{dispatch};
  expect_fits(shader, bound);
  return {std::move(dispatch), std::move(shader)};
}

StepVariants::Replays StepVariants::among(StepRange window,
                                          const std::vector<const StepShaders*>& variants,
                                          const std::vector<std::string>& labels,
                                          const std::vector<uint32_t>& also) const {
  std::vector<View> views;
  for (const StepShaders* variant : variants)
    for (const StepShader& one : *variant)
      views.insert(views.end(), one.dispatch.views.begin(), one.dispatch.views.end());
  SequenceCut cut(sequence_, window, views);
  cut.set_scratch(scratch_);
  Replays replays{CaptureFolder(folder_, cut)};
  const Shader captured = captured_shader(replays.folder);
  const auto replaced = captured.passes.begin() + (steps_.first - window.first);
  for (const StepShaders* variant : variants) {
    std::vector<Pass> passes(captured.passes.begin(), replaced);
    for (const StepShader& one : *variant)
      passes.push_back({cut.pass_of(0, one.dispatch, one.commands), one.shader});
    passes[steps_.first - window.first].commands = replaced->commands;
    passes.insert(passes.end(), replaced + steps_.size(), captured.passes.end());
    for (const uint32_t step : also) passes[step - window.first].shader = variant->front().shader;
    for (uint32_t step = window.first; Pass & pass : passes) pass.step = step++;
    replays.variants.push_back(as_one_shader(labels[replays.variants.size()], std::move(passes)));
  }
  return replays;
}

}  // namespace vkr
