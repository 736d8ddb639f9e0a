#include "replay/source/fit.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/vulkan/tables.h"
#include "replay/source/source_names.h"

namespace vkr {

namespace {

// `path` is the folder of the shader's source.
Shader shader_of(const Capture& capture, const Words& spirv, const Path& path) {
  Shader shader{
      (path / "shader.spv").string(), spirv, capture.pipeline, capture.groups, capture.base_group,
      capture.push_constants};
  if (const auto names = load_names(path, capture.shader, shader.notes))
    shader.names = names->interface;
  shader.read_interface();
  // The application's push-constant range may end before members that its shader never reads.
  if (shader.interface.push_bytes > shader.push_constants.size() &&
      shader.interface.push_bytes <= kMaxPushBytes)
    shader.push_constants.resize((shader.interface.push_bytes + 3) / 4 * 4);
  expect_fits(shader, capture);
  shader.label = "captured";
  return shader;
}

}  // namespace

Shader captured_shader(const CaptureFolder& folder) {
  if (folder.passes().empty()) return shader_of(folder.capture(), folder.spirv(), folder.path());
  std::vector<Pass> passes;
  for (const PassCapture& pass : folder.passes())
    passes.push_back({pass, shader_of(*pass.capture, folder.spirv_of_step(pass.step),
                                      steps_path(folder, {pass.step, pass.step}))});
  return as_one_shader("captured", std::move(passes));
}

void expect_fits(const Shader& shader, const Capture& capture) {
  const spirv::Interface& interface = shader.interface;
  std::set<std::pair<uint32_t, uint32_t>> captured;
  for (const View& view : capture.views) captured.emplace(view.set, view.binding);
  // Whether the shader really uses a missing descriptor is checked when it is built.
  for (const MissingDescriptors& missing : capture.missing)
    captured.emplace(missing.set, missing.binding);
  for (const spirv::Resource& resource : interface.resources) {
    if (!resource.access.used || resource.set == kAddressedSet) continue;
    const std::string where = shader.describe_binding(resource.set, resource.binding);
    const LayoutBinding* declared = resource.set < capture.set_layouts.size()
                                        ? capture.set_layouts[resource.set].find(resource.binding)
                                        : nullptr;
    const bool may_be_empty =
        declared != nullptr && (declared->flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0;
    if (declared == nullptr ||
        (!captured.contains({resource.set, resource.binding}) && !may_be_empty))
      throw Error::bad_input("{} uses {}, which the capture does not hold", shader.label, where);
    if (!spirv::can_bind(resource, declared->type))
      throw Error::bad_input("{} declares {} as another kind than the application's {}",
                             shader.label, where, enum_name("VkDescriptorType", declared->type));
    if (resource.count > std::min(declared->count, kMaxDescriptors))
      throw Error::bad_input("{} declares {} with {} elements, but the application's layout has {}",
                             shader.label, where, resource.count, declared->count);
  }
  if (interface.push_bytes > shader.push_constants.size())
    throw Error::bad_input(
        "{} has {} bytes of push constants, and the application gives {}; give the rest with "
        "--push",
        shader.label, interface.push_bytes, shader.push_constants.size());
  for (const spirv::SpecConstant& constant : interface.spec_constants) {
    const auto given = shader.state.specialization.find(constant.id);
    if (given != shader.state.specialization.end() && constant.type != Scalar::kUnknown &&
        given->second.size() != scalar_bytes(constant.type))
      throw Error::bad_input(
          "{} declares specialization constant {} as {}, and the application gives {} bytes",
          shader.label, constant.id, scalar_name(constant.type), given->second.size());
  }
}

void expect_same_constants(const Shader& variant, const Shader& original) {
  // A member that has moved is recognised only by its name, because a variant may have good reasons
  // to change its type.
  for (const spirv::PushConstant& constant : variant.interface.push_constants) {
    const auto& known = original.interface.push_constants;
    const auto before = std::ranges::find(known, constant.name, &spirv::PushConstant::name);
    if (!constant.name.empty() && before != known.end() && before->offset != constant.offset &&
        variant.push_constants == original.push_constants)
      throw Error::bad_input(
          "{} has the push constant {} at offset {}, and the application puts it at {}",
          variant.label, constant.name, constant.offset, before->offset);
  }
}

bool is_robust(const Capture& capture, const Shader& shader, const spirv::Resource& buffer) {
  const Robustness own = shader.state.robustness.value_or(Robustness());
  const uint32_t mode =
      buffer.kind == spirv::Resource::kStorageBuffer ? own.storage_buffers : own.uniform_buffers;
  if (mode != VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DEVICE_DEFAULT_EXT)
    return mode != VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT;
  return capture.device.features.contains("VkPhysicalDeviceFeatures.robustBufferAccess");
}

std::vector<View> views_named(const Dispatch& dispatch, const spirv::Interface& interface,
                              const std::string& name) {
  std::vector<View> views;
  std::ranges::copy_if(dispatch.views, std::back_inserter(views), [&](const View& view) {
    const spirv::Resource* resource = interface.find(view.set, view.binding);
    if (view.set == kAddressedSet) return name == "addressed";
    return name == strf("{}.{}", view.set, view.binding) ||
           (view.set == 0 && name == strf("{}", view.binding)) ||
           (resource != nullptr && !name.empty() &&
            (resource->name == name || resource->all_names.contains(name)));
  });
  return views;
}

}  // namespace vkr
