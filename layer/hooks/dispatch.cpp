// Hooks for the dispatch commands. This is where each feature of the layer adds its commands before
// and after a dispatch.
#include "layer/base/settings.h"
#include "layer/hooks/hooks.h"
#include "layer/replace/folder_use.h"
#include "layer/replace/scoped_replacement.h"
#include "layer/trace/outline.h"

namespace vkr::layer {
namespace {

// `forward` records the dispatch in the next layer. It is given the workgroup counts, because a
// replacement rule may change them.
template <typename Forward>
void dispatch(VkCommandBuffer cmd, Grid grid, Forward forward) {
  HookedDevice& device = device_of(cmd);
  const ValidationSubject subject(device.next_dispatch(cmd));
  std::optional<ScopedReplacement> replacement;
  const DispatchCopies* copies = nullptr;
  CommandBufferTiming* timing = nullptr;
  device.guarded([&] {
    HookedCommandBuffer& buffer = device.command_buffer(cmd);
    Recording& recording = buffer.recording;
    Pipeline& pipeline = expect_tracked(recording.state.pipeline, "compute pipeline");
    count_dispatch();
    const Groups own_groups = grid.groups;
    if (buffer.timing.open_dispatches == 0) buffer.turn.reset();
    std::optional<OwnDispatch> own;
    if (settings().captures_many() && pipeline.replacements)
      own = {&pipeline, own_groups, recording.state.push_constants};
    if (pipeline.replacements) replacement.emplace(device, cmd, recording.state, grid, buffer.turn);
    if (settings().logs_submissions()) buffer.work.add(pipeline, own_groups);
    if (settings().only_replaces()) return;
    Shape& shape = shape_of(pipeline, own_groups);
    recording.add_dispatch(shape, settings().traces() ? outline_dispatch(cmd, device, recording,
                                                                         shape, grid, device.plans)
                                                      : nullptr);
    recording.next_dispatch_object = 0;
    copies = buffer.candidates.consider(
        device, recording,
        {shape, grid, own && replacement->is_active() ? &*own : nullptr, device.plans,
         device.staging_pool, device.nan_filter, device.readbacks});
    if (!settings().profiles()) return;
    if (copies != nullptr) buffer.timing.has_capture_copies = true;
    device.profiler.begin(cmd, recording, buffer.timing, shape, pipeline,
                          replacement ? replacement->log_flags() : 0);
    timing = &buffer.timing;
  });
  // After a failure, the application gets its own pipeline, push constants and grid.
  if (device.failed.load(std::memory_order_relaxed)) replacement.reset();
  if (HookedCommandBuffer* buffer =
          device.defers_binds ? device.command_buffers.find(cmd) : nullptr)
    bind_if_needed(device, cmd, buffer->recording.state);
  if (copies != nullptr) copies->record(cmd, Snapshot::kBefore);
  forward(device.next, grid.groups);
  if (timing != nullptr) device.profiler.end(cmd, *timing);
  if (copies != nullptr) copies->record(cmd, Snapshot::kAfter);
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
