#include "layer/profile/bound_ranges.h"

#include "common/format/profile_log.h"
#include "layer/state/device.h"

namespace vkr::layer {

void append_bound_ranges(Device& device, const ComputeState& state, Pipeline& pipeline,
                         Bytes& out) {
  const spirv::Interface* interface = pipeline.readable_interface();
  if (interface == nullptr) return;
  for (const spirv::Resource& resource : interface->resources) {
    // Descriptor arrays are left out: the layer cannot know which elements a dispatch uses, and an
    // array may have a million.
    const auto set = resource.access.used && resource.count == 1
                         ? state.bound_set(device, resource.set)
                         : nullptr;
    const LayoutBinding* binding = set ? set->layout().find(resource.binding) : nullptr;
    if (binding == nullptr || binding->count != 1) continue;
    for (const Descriptor& descriptor : set->read(resource.binding)) {
      const std::lock_guard lock(device.resource_mutex);
      const auto view = is_image_descriptor(descriptor.type)
                            ? device.image_views.share(static_cast<VkImageView>(descriptor.object))
                            : nullptr;
      if (view && view->image && view->image->size_bytes > 0)
        log::append(out, log::BoundRange{view->image->created_at, 0, view->image->size_bytes,
                                         resource.binding, static_cast<uint16_t>(resource.set), 0,
                                         resource.access.written});
      const auto buffer = is_buffer_descriptor(descriptor.type)
                              ? device.buffers.share(static_cast<VkBuffer>(descriptor.object))
                              : nullptr;
      const Memory* memory = buffer ? buffer->memory.get() : nullptr;
      if (memory == nullptr) continue;
      const uint64_t offset =
          descriptor.offset + state.dynamic_offset(resource.set, set->layout(), *binding, 0);
      const uint64_t room = buffer->size_bytes - std::min(offset, buffer->size_bytes);
      log::append(out, log::BoundRange{memory->created_at, buffer->memory_offset + offset,
                                       std::min(descriptor.range, room), resource.binding,
                                       static_cast<uint16_t>(resource.set),
                                       descriptor.range >= room, resource.access.written});
    }
  }
}

}  // namespace vkr::layer
