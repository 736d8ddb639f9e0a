#include "replay/inspect/describe_capture.h"

#include "common/vulkan/tables.h"
#include "replay/inspect/aliased_blocks.h"
#include "replay/inspect/describe_steps.h"
#include "replay/source/fit.h"
#include "replay/store/each_capture.h"

namespace vkr {
namespace {

template <typename T>
std::optional<T> copy_of(const std::shared_ptr<const T>& shared) {
  return shared ? std::optional(*shared) : std::nullopt;
}

BindingInfo describe_view(const Capture& capture, const spirv::Resource& resource,
                          const View& view) {
  const Format* format = find_format(view.format);
  BindingInfo info;
  if (view.set != kAddressedSet) info.set = view.set;
  info.binding = view.binding;
  info.element = view.element;
  info.name = resource.name.empty() ? view.buffer_name : resource.name;
  info.type = enum_name("VkDescriptorType", view.type);
  info.element_type = format != nullptr ? format->component : resource.element;
  info.read = resource.access.read;
  info.written = resource.access.written;
  info.size_bytes = view.range.size() + view.data.size();
  info.is_null = view.is_null();
  if (format != nullptr) info.format = enum_name("VkFormat", view.format);
  info.image.view = copy_of(view.image_view);
  info.image.sampler = copy_of(view.sampler);
  info.region = view.region;
  info.offset = view.range.begin;
  if (view.region) {
    const Region& region = capture.regions[*view.region];
    info.image.image = copy_of(region.image);
    info.imported = region.imported;
    info.memory = flag_names("VkMemoryPropertyFlagBits", region.memory_properties);
  }
  return info;
}

std::vector<BindingInfo> describe_bindings(const CaptureFolder& folder, const Shader& shader) {
  const Capture& capture = folder.capture();
  const AliasedBlocks blocks(folder, shader);
  // A bindless array may have a million elements.
  constexpr uint64_t kMaxElementsShown = 32;
  std::vector<size_t> views_in_region(capture.regions.size());
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> elements;
  for (const View& view : capture.views) {
    if (view.region) ++views_in_region[*view.region];
    ++elements[{view.set, view.binding}];
  }
  for (const MissingDescriptors& missing : capture.missing)
    elements[{missing.set, missing.binding}] =
        capture.set_layouts[missing.set].find(missing.binding)->count;
  std::vector<BindingInfo> bindings;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> shown;
  for (const View& view : capture.views) {
    if (shown[{view.set, view.binding}]++ >= kMaxElementsShown) continue;
    BindingInfo& info =
        bindings.emplace_back(describe_view(capture, blocks.resource_of(view), view));
    info.elements = elements[{view.set, view.binding}];
    info.overlaps = view.region && views_in_region[*view.region] > 1;
  }
  return bindings;
}

std::string missing_text(const MissingDescriptors& missing) {
  const std::string where = binding_text(missing.set, missing.binding);
  if (missing.elements == RangeSet({0, 1}) && missing.reason == kNeverWritten)
    return strf("{} {}", where, missing.reason);
  return strf("the capture lacks elements of {}; each {}", where, missing.reason);
}

void describe_constants(const Shader& shader, CaptureInfo& info) {
  for (const spirv::SpecConstant& constant : shader.interface.spec_constants)
    info.spec_constants.push_back(
        {constant.id,
         {constant.name, constant.type, scalar_text(constant.type, constant.bits)},
         !shader.state.specialization.contains(constant.id)});
  const ByteView bytes = shader.push_constants;
  for (const spirv::PushConstant& constant : shader.interface.push_constants) {
    const uint32_t size_bytes = scalar_bytes(constant.type);
    if (constant.offset + size_bytes > bytes.size()) continue;
    const uint64_t bits = bits_of(bytes.subspan(constant.offset, size_bytes));
    info.push_constants.push_back(
        {constant.offset, {constant.name, constant.type, scalar_text(constant.type, bits)}});
  }
}

}  // namespace

CaptureInfo describe_capture(const CaptureFolder& all) {
  all.verify();
  // Of several steps, the bindings and constants of one are shown.
  const uint32_t step = all.steps().contains(all.stored().selected_step)
                            ? all.stored().selected_step
                            : all.steps().first;
  const CaptureFolder folder(all, StepRange{step, step});
  const Capture& capture = folder.capture();
  const Shader shader = captured_shader(folder);
  CaptureInfo info;
  info.capture = identity_of(all);
  info.steps = describe_steps(all);
  info.created = capture.created;
  info.notes.add(capture.notes);
  info.notes.add(shader.notes);
  info.base_group = capture.base_group;
  info.labels = capture.labels;
  info.occurrence = capture.occurrence;
  info.application = capture.application;
  info.device = capture.device;
  info.queue = capture.queue;
  info.pipeline = capture.pipeline;
  info.in_application = capture.in_application;
  info.indirect = capture.indirect;
  info.lost_device = capture.lost_device;
  info.trimmed = capture.trimmed;
  info.outputs_hashed = capture.outputs_hashed;
  info.workgroup_size = shader.interface.workgroup_size;
  info.shared_bytes = shader.interface.shared_bytes;
  info.spirv_bytes = shader.spirv.size() * 4;
  info.bindings = describe_bindings(folder, shader);
  for (const MissingDescriptors& missing : capture.missing) info.notes.add(missing_text(missing));
  describe_constants(shader, info);
  for (const Region& region : all.capture().regions) {
    info.memory_bytes += region.size_bytes;
    info.kept_bytes += (bytes_in(region.before) | bytes_in(region.after)).size_bytes();
    if (region.written)
      info.written_bytes = info.written_bytes.value_or(0) + region.written->size_bytes;
  }
  info.size_on_disk_bytes = folder.size_on_disk_bytes();
  return info;
}

}  // namespace vkr
