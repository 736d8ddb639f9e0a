// The dispatch commands.
#include "layer/arming.h"
#include "layer/device.h"

namespace vkr::layer {
namespace {

template <typename Forward>
void dispatch(VkCommandBuffer cmd, const Grid& grid, Forward forward) {
  Device& device = device_of(cmd);
  std::shared_ptr<Probe> probe;
  device.guarded([&] {
    Recording& recording = device.recording(cmd);
    Shape& shape = shape_of(known(recording.state.pipeline, "compute pipeline"), grid.groups);
    recording.add_dispatch(shape);
    probe = arm(device, recording, shape, grid);
    if (probe) recording.attach_to_last(probe);
  });
  if (probe) probe->record(cmd, Probe::kBefore);
  forward(device.next);
  if (probe) probe->record(cmd, Probe::kAfter);
}

}  // namespace

void CmdDispatch(VkCommandBuffer cmd, uint32_t x, uint32_t y, uint32_t z) {
  dispatch(cmd, {{x, y, z}}, [&](const DeviceFunctions& next) { next.CmdDispatch(cmd, x, y, z); });
}

void CmdDispatchBase(VkCommandBuffer cmd, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                     uint32_t x, uint32_t y, uint32_t z) {
  dispatch(cmd, {{x, y, z}, {base_x, base_y, base_z}}, [&](const DeviceFunctions& next) {
    next.CmdDispatchBase(cmd, base_x, base_y, base_z, x, y, z);
  });
}

void CmdDispatchIndirect(VkCommandBuffer cmd, VkBuffer buffer, VkDeviceSize offset) {
  dispatch(cmd, {.indirect = true},
           [&](const DeviceFunctions& next) { next.CmdDispatchIndirect(cmd, buffer, offset); });
}

}  // namespace vkr::layer
