#include "layer/probe.h"

#include <algorithm>

#include "layer/device.h"

namespace vkr::layer {

Probe::Probe(Device& device, Plan plan, bool repeats)
    : device_(device), plan_(std::move(plan)), repeats_(repeats), staging_(make_staging()) {}

Staging Probe::make_staging() const {
  std::vector<uint64_t> sizes_bytes;
  for (const Region& region : plan_.capture.regions)
    sizes_bytes.insert(sizes_bytes.end(), 2, region.size_bytes);
  return {device_, sizes_bytes};
}

void Probe::record(VkCommandBuffer cmd, Moment moment) const noexcept {
  if (!staging_) return;
  record_full_barrier(device_, cmd);
  for (const Piece& piece : plan_.pieces) {
    const Staging::Slot& to = staging_->slots()[slot(piece.region, moment)];
    const VkBufferCopy copy{piece.buffer_offset, to.offset + piece.range.begin, piece.range.size()};
    device_.next.CmdCopyBuffer(cmd, piece.buffer, to.buffer, 1, &copy);
  }
  record_full_barrier(device_, cmd);
}

void Probe::expect_usable() const {
  if (!staging_) throw Error::could_not("{}", refusal_);
  for (const LateBinding& late : plan_.late_bindings)
    if (!std::ranges::equal(late.set->read(late.binding), late.descriptors,
                            &BufferDescriptor::same_as))
      throw Error::could_not(
          "{} was written after the dispatch was recorded (update-after-bind), which is not "
          "supported",
          binding_text(late.set_index, late.binding));
}

void record_full_barrier(const Device& device, VkCommandBuffer cmd) {
  const VkMemoryBarrier barrier{
      VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
      VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  device.next.CmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0,
                                 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace vkr::layer
