// The dispatch commands.
#include "layer/arming.h"
#include "layer/device.h"
#include "layer/replacing.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// `forward` records the dispatch, with the grid that it is given.
template <typename Forward>
void dispatch(VkCommandBuffer cmd, Grid grid, Forward forward) {
  Device& device = device_of(cmd);
  std::optional<Substitution> substitution;
  std::shared_ptr<Probe> probe;
  Recording* timed = nullptr;
  device.guarded([&] {
    Recording& recording = device.recording(cmd);
    Pipeline& pipeline = known(recording.state.pipeline, "compute pipeline");
    Shape& shape = shape_of(pipeline, grid.groups);
    recording.add_dispatch(shape);
    if (!pipeline.replacements.empty()) substitution.emplace(device, cmd, recording.state, grid);
    probe = arm(device, recording, shape, grid);
    if (probe) recording.attach_to_last(probe);
    if (!settings().profiles()) return;
    recording.disturbed = recording.disturbed || probe;
    device.profiler.begin(cmd, recording, shape, pipeline,
                          substitution && substitution->any() ? +log::kReplaced : 0);
    timed = &recording;
  });
  if (probe) probe->record(cmd, Snapshot::kBefore);
  forward(device.next, grid.groups);
  if (timed != nullptr) device.profiler.end(cmd, *timed);
  if (probe) probe->record(cmd, Snapshot::kAfter);
}

}  // namespace

void CmdDispatch(VkCommandBuffer cmd, uint32_t x, uint32_t y, uint32_t z) {
  dispatch(cmd, {{x, y, z}}, [&](const DeviceFunctions& next, const Groups& groups) {
    next.CmdDispatch(cmd, groups[0], groups[1], groups[2]);
  });
}

void CmdDispatchBase(VkCommandBuffer cmd, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                     uint32_t x, uint32_t y, uint32_t z) {
  dispatch(cmd, {{x, y, z}, {base_x, base_y, base_z}},
           [&](const DeviceFunctions& next, const Groups& groups) {
             next.CmdDispatchBase(cmd, base_x, base_y, base_z, groups[0], groups[1], groups[2]);
           });
}

void CmdDispatchIndirect(VkCommandBuffer cmd, VkBuffer buffer, VkDeviceSize offset) {
  dispatch(cmd, {.indirect = buffer, .indirect_offset = offset},
           [&](const DeviceFunctions& next, const Groups&) {
             next.CmdDispatchIndirect(cmd, buffer, offset);
           });
}

}  // namespace vkr::layer
