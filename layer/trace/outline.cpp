#include "layer/trace/outline.h"

#include "layer/base/settings.h"
#include "layer/state/queue_commands.h"
#include "layer/trace/tracer.h"
#include "layer/trace/validation.h"

namespace vkr::layer {
namespace {

void add_binding(const Device& device, const CapturePlan& plan, const ResolvedDescriptor& resolved,
                 DispatchOutline& outline) {
  const View& view = resolved.view;
  const spirv::Access& access = plan.interface->find(view.set, view.binding)->access;
  TracedBinding binding{.descriptor = {view.set, view.binding, view.element},
                        .is_read = access.read,
                        .is_written = resolved.writable};
  if (!binding.is_read && !binding.is_written) return;
  if (const std::shared_ptr<Buffer>& buffer = resolved.span.buffer) {
    binding.place = place_in(*buffer, resolved.span.range);
    binding.usage = buffer->usage;
    binding.is_uniform = is_buffer_descriptor(view.type) && !is_writable_descriptor(view.type);
    binding.is_host_visible = (device.facts.memory.memoryTypes[buffer->memory->type].propertyFlags &
                               VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
    outline.bindings.push_back(binding);
  } else if (const std::shared_ptr<const ImageView>& image = resolved.image_view) {
    const auto subresources = subresources_of(*image);
    for (uint32_t mip = subresources.front().first; mip <= subresources.back().first; ++mip) {
      binding.place = {allocation_id(image->image->created_at, image->aspect),
                       {subresource_address(mip, subresources.front().second),
                        subresource_address(mip, subresources.back().second + 1)}};
      outline.bindings.push_back(binding);
    }
  }
}

// This reads the descriptors as they were written, since a wrong one is missing from a plan.
void add_objects(const Device& device, const ComputeState& state, std::vector<uint64_t>& objects) {
  constexpr uint64_t kMaxElements = 64;
  const auto add = [&](const void* handle) {
    if (handle != nullptr) objects.push_back(validation_object(handle_number(handle)));
  };
  const auto add_resource = [&](const auto* resource) {
    if (resource == nullptr) return;
    add(resource->handle);
    if (resource->memory) add(resource->memory->handle);
  };
  Pipeline& pipeline = *state.pipeline;
  add(pipeline.handle);
  add(pipeline.shader_object);
  if (pipeline.code) objects.push_back(validation_object(pipeline.code->words));
  const spirv::Interface* interface = pipeline.readable_interface();
  if (interface == nullptr) return;
  for (const spirv::Resource& resource : interface->resources) {
    const auto set = resource.access.used ? state.bound_set(device, resource.set) : nullptr;
    const LayoutBinding* binding = set ? set->layout().find(resource.binding) : nullptr;
    if (binding == nullptr) continue;
    add(state.sets[resource.set].handle);
    objects.push_back(
        validation_object(handle_number(state.sets[resource.set].handle), resource.binding));
    if (binding->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) continue;
    for (const Descriptor& descriptor :
         set->read(resource.binding, {0, std::min<uint64_t>(binding->count, kMaxElements)})) {
      add(descriptor.object);
      add(descriptor.sampler);
      add_resource(device.buffers.find(static_cast<VkBuffer>(descriptor.object)));
      if (const auto view = device.buffer_views.share(static_cast<VkBufferView>(descriptor.object)))
        add_resource(view->buffer.get());
      if (const auto view = device.image_views.share(static_cast<VkImageView>(descriptor.object)))
        add_resource(view->image.get());
    }
  }
}

}  // namespace

std::shared_ptr<const DispatchOutline> outline_dispatch(VkCommandBuffer cmd, Device& device,
                                                        const Recording& recording,
                                                        const Shape& shape, const Grid& grid,
                                                        PlanCache& plans) {
  const auto outline = std::make_shared<DispatchOutline>(
      DispatchOutline{shape.key.pipeline.name, shape.key.pipeline.shader, shape.key.groups});
  if (outline->name.empty())
    outline->name =
        recording.open_labels().empty() ? outline->shader : recording.open_labels().back()->text;
  if (settings().validates()) {
    outline->objects = {recording.next_dispatch_object, validation_object(handle_number(cmd))};
    if (grid.indirect != VK_NULL_HANDLE)
      outline->objects.push_back(validation_object(handle_number(grid.indirect)));
    const std::lock_guard lock(device.resource_mutex);
    add_objects(device, recording.state, outline->objects);
    return outline;
  }
  try {
    const std::shared_ptr<const CapturePlan> plan =
        plans.plan(device, recording, grid, nullptr, true);
    for (const auto* all : {&plan->fixed.descriptors, &plan->large_inputs})
      for (const ResolvedDescriptor& resolved : *all)
        add_binding(device, *plan, resolved, *outline);
    if (plan->grid.buffer) outline->grid = place_in(*plan->grid.buffer, plan->grid.range);
    outline->access_key = plan->access_key;
    outline->has_all_bindings = plan->has_all_bindings();
  } catch (const Error&) {
    // The reason is reported when the dispatch cannot be copied.
  }
  return outline;
}

}  // namespace vkr::layer
