#include "replay/engine/region_memory.h"

#include <algorithm>

namespace vkr {
namespace {

constexpr uint64_t kGuardBytes = 4096;
constexpr uint8_t kGuardValue = 0xC5;

// The region keeps its place within a page, unless this device needs its views aligned otherwise.
uint64_t choose_lead(const gpu::PhysicalDevice& device, const Capture& capture, uint32_t index) {
  const VkPhysicalDeviceLimits& limits = device.properties.limits;
  std::set<std::pair<uint64_t, uint64_t>> demands;  // An offset's remainder, and the alignment.
  for (const View& view : capture.views) {
    const uint64_t alignment = is_storage_descriptor(view.type)
                                   ? limits.minStorageBufferOffsetAlignment
                                   : limits.minUniformBufferOffsetAlignment;
    if (view.region == index) demands.emplace(view.range.begin % alignment, alignment);
  }
  const uint64_t natural = kGuardBytes + capture.regions[index].allocation_offset % kGuardBytes;
  for (uint64_t lead = natural; lead < natural + 256; ++lead)
    if (std::ranges::all_of(demands, [&](const auto& demand) {
          return (lead + demand.first) % demand.second == 0;
        }))
      return lead;
  throw Error::could_not(
      "the dispatch has overlapping bindings whose offsets cannot all be aligned as {} "
      "needs ({} bytes for storage buffers, {} for uniform ones)",
      device.name(), limits.minStorageBufferOffsetAlignment,
      limits.minUniformBufferOffsetAlignment);
}

VkBufferUsageFlags usage_for(const gpu::Device& device, const Region& region) {
  const bool addressable =
      device.features().enabled("VkPhysicalDeviceVulkan12Features.bufferDeviceAddress");
  return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
         (region.buffer_usage & (VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                 (addressable ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0)));
}

gpu::Placement placement_for(const gpu::PhysicalDevice& device, const Region& region,
                             MemoryChoice choice) {
  const gpu::Placement as_application{
      .required = region.memory_properties,
      .forbidden = ~region.memory_properties & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
      .type = region.memory_type};
  if (choice == MemoryChoice::kGtt)
    return {.required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
            .forbidden = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  if (choice == MemoryChoice::kApp ||
      (choice == MemoryChoice::kAuto && gpu::find_memory_type(device.memory, as_application)))
    return as_application;
  return gpu::Placement::on_device();
}

}  // namespace

RegionMemory::RegionMemory(const gpu::Device& device, const CaptureFolder& folder, uint32_t index,
                           MemoryChoice choice)
    : device_(device),
      region_(folder.capture().regions[index]),
      lead_(choose_lead(device.physical(), folder.capture(), index)),
      usage_(usage_for(device, region_)),
      placement_(placement_for(device.physical(), region_, choice)),
      before_(device, (lead_ + size_bytes() + kGuardBytes + 3) / 4 * 4, gpu::Placement::for_host()),
      work_(device, before_.size_bytes(), placement_, usage_) {
  std::ranges::fill(before_.bytes().first(lead_), kGuardValue);
  std::ranges::fill(before_.bytes().subspan(lead_ + size_bytes()), kGuardValue);
  folder.read(region_.before, contents(before_));
  if (region_.after == region_.before) return;
  after_ = std::make_unique_for_overwrite<uint8_t[]>(size_bytes());
  folder.read(region_.after, {after_.get(), size_bytes()});
}

ByteView RegionMemory::after() const {
  return after_ ? ByteView(after_.get(), size_bytes()) : before();
}

gpu::Buffer RegionMemory::reallocate() {
  return std::exchange(work_, gpu::Buffer(device_, work_.size_bytes(), placement_, usage_));
}

const gpu::Buffer& RegionMemory::shadow() {
  if (!shadow_) shadow_.emplace(device_, work_.size_bytes(), gpu::Placement::on_device(), usage_);
  return *shadow_;
}

const gpu::Buffer& RegionMemory::transfer() {
  if (!transfer_) transfer_.emplace(device_, work_.size_bytes(), gpu::Placement::for_host());
  return *transfer_;
}

void RegionMemory::record_restore(VkCommandBuffer cmd) const {
  gpu::record_copy(cmd, before_, work_, whole());
}

void RegionMemory::record_restore(VkCommandBuffer cmd, const RangeSet& ranges) {
  if (ranges.empty()) return;
  if (!pristine_) {
    pristine_.emplace(device_, work_.size_bytes(), gpu::Placement::on_device());
    gpu::record_copy(cmd, before_, *pristine_, whole());
    gpu::record_barrier(cmd);
  }
  gpu::record_copy(cmd, *pristine_, work_, ranges, lead_);
}

void RegionMemory::record_upload(VkCommandBuffer cmd,
                                 const std::function<void(std::span<uint8_t>)>& change) {
  std::ranges::copy(before_.bytes(), transfer().bytes().begin());
  change(contents(transfer()));
  gpu::record_copy(cmd, transfer(), work_, whole());
}

void RegionMemory::record_download(VkCommandBuffer cmd, const gpu::Buffer& from) {
  gpu::record_copy(cmd, from, transfer(), whole());
}

bool RegionMemory::downloaded_guards_are_intact() const {
  const ByteView all = transfer_->bytes();
  return measure::bytes_other_than(all.first(lead_), kGuardValue).empty() &&
         measure::bytes_other_than(all.subspan(lead_ + size_bytes()), kGuardValue).empty();
}

}  // namespace vkr
