#include "layer/bound_ranges.h"

#include "common/profile_log.h"
#include "layer/device.h"

namespace vkr::layer {

void append_bound_ranges(Device& device, const ComputeState& state, Pipeline& pipeline,
                         Bytes& out) {
  const spirv::Interface* interface = pipeline.readable_interface();
  if (interface == nullptr) return;
  for (const spirv::Resource& resource : interface->resources) {
    // Which elements of an array a dispatch uses is not known, and there may be a million.
    const auto set = resource.access.used && resource.count == 1
                         ? state.bound_set(device, resource.set)
                         : nullptr;
    const LayoutBinding* binding = set ? set->layout().find(resource.binding) : nullptr;
    if (binding == nullptr || binding->count != 1) continue;
    for (const BufferDescriptor& descriptor : set->read(resource.binding)) {
      const std::shared_ptr<Buffer> buffer = device.buffers.share(descriptor.buffer);
      const std::shared_ptr<Memory> memory = buffer ? buffer->memory.lock() : nullptr;
      if (!memory) continue;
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
