#include "replay/engine/region_memory.h"

#include <algorithm>

#include "common/error.h"
#include "replay/measure/differences.h"

namespace vkr {
namespace {

constexpr uint64_t kGuardBytes = 4096;
constexpr uint8_t kGuardValue = 0xC5;

// The region keeps its place within a page, unless this device needs its views aligned otherwise.
uint64_t choose_lead(const gpu::PhysicalDevice& device, const Region& region,
                     const std::vector<const View*>& views) {
  if (region.image) return kTexelAlignment;
  const VkPhysicalDeviceLimits& limits = device.properties.limits;
  std::set<std::pair<uint64_t, uint64_t>> demands;  // An offset's remainder, and the alignment.
  for (const View* view : views) {
    uint64_t alignment = is_storage_descriptor(view->type) ? limits.minStorageBufferOffsetAlignment
                                                           : limits.minUniformBufferOffsetAlignment;
    if (is_texel_descriptor(view->type)) alignment = limits.minTexelBufferOffsetAlignment;
    // The shader may count on as much alignment as the address had.
    const uint64_t from_address = view->set == kAddressedSet ? view->address % 256 : 0;
    if (view->set == kAddressedSet)
      alignment = from_address == 0 ? 256 : from_address & -from_address;
    demands.emplace(view->range.begin % alignment, alignment);
  }
  const uint64_t natural = kGuardBytes + region.allocation_offset % kGuardBytes;
  for (uint64_t lead = natural; lead < natural + 256; ++lead)
    if (std::ranges::all_of(demands, [&](const auto& demand) {
          return (lead + demand.first) % demand.second == 0;
        }))
      return lead;
  throw Error::could_not(
      "the dispatch has overlapping bindings whose offsets cannot all be aligned as {} needs ({} "
      "bytes for storage buffers, {} for uniform ones)",
      device.name(), limits.minStorageBufferOffsetAlignment,
      limits.minUniformBufferOffsetAlignment);
}

VkBufferUsageFlags usage_for(const gpu::Device& device, const Region& region,
                             const std::vector<const View*>& views) {
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                             (region.buffer_usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
  if (device.physical().minor >= 2 &&
      device.features().enabled("VkPhysicalDeviceVulkan12Features.bufferDeviceAddress"))
    usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  for (const View* view : views)
    if (is_texel_descriptor(view->type))
      usage |= is_writable_descriptor(view->type) ? VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
                                                  : VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
  return usage;
}

gpu::Placement placement_for(const gpu::Device& device, const Region& region, MemoryChoice choice) {
  const gpu::Placement as_application{
      .required = region.memory_properties,
      .forbidden = ~region.memory_properties & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
      .type = region.memory_type};
  const bool can_import = device.features().enabled(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  if (region.image) return gpu::Placement::on_device();
  if (choice == MemoryChoice::kHost ||
      (region.imported &&
       (choice == MemoryChoice::kApp || (choice == MemoryChoice::kAuto && can_import))))
    return {.preferred = region.imported ? region.memory_properties : 0, .imported = true};
  if (choice == MemoryChoice::kGtt)
    return {.required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
            .forbidden = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  if (choice == MemoryChoice::kApp ||
      (choice == MemoryChoice::kAuto &&
       gpu::find_memory_type(device.physical().memory, as_application)))
    return as_application;
  return gpu::Placement::on_device();
}

}  // namespace

RegionMemory::RegionMemory(const gpu::Device& device, const CaptureFolder& folder, uint32_t index,
                           const std::vector<const View*>& views, MemoryChoice choice)
    : device_(device),
      region_(folder.capture().regions[index]),
      lead_(choose_lead(device.physical(), region_, views)),
      usage_(usage_for(device, region_, views)),
      placement_(placement_for(device, region_, choice)),
      before_(device, (lead_ + size_bytes() + kGuardBytes + 3) / 4 * 4,
              gpu::Placement::for_host()) {
  for (const View* view : views) image_usage_ |= image_usage_for(view->type);
  work_ = make_store(placement_);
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

std::unique_ptr<Store> RegionMemory::make_store(const gpu::Placement& placement) const {
  return std::make_unique<Store>(device_,
                                 gpu::Buffer(device_, before_.size_bytes(), placement, usage_),
                                 lead_, region_.image.get(), image_usage_);
}

std::unique_ptr<Store> RegionMemory::reallocate() {
  return std::exchange(work_, make_store(placement_));
}

Store& RegionMemory::shadow() {
  if (!shadow_) shadow_ = make_store(gpu::Placement::on_device());
  return *shadow_;
}

const gpu::Buffer& RegionMemory::transfer() {
  if (!transfer_) transfer_.emplace(device_, before_.size_bytes(), gpu::Placement::for_host());
  return *transfer_;
}

void RegionMemory::relocate(const std::function<void(std::span<uint8_t>)>& change) {
  if (!relocated_) relocated_.emplace(device_, before_.size_bytes(), gpu::Placement::for_host());
  std::ranges::copy(before_.bytes(), relocated_->bytes().begin());
  change(contents(*relocated_));
  pristine_.reset();
}

void RegionMemory::record_restore(VkCommandBuffer cmd) const {
  gpu::record_copy(cmd, input(), work_->buffer(), whole());
  work_->record_commit(cmd);
}

void RegionMemory::record_restore(VkCommandBuffer cmd, const RangeSet& ranges) {
  if (ranges.empty()) return;
  if (!pristine_) {
    pristine_.emplace(device_, before_.size_bytes(), gpu::Placement::on_device());
    gpu::record_copy(cmd, input(), *pristine_, whole());
    gpu::record_barrier(cmd);
  }
  gpu::record_copy(cmd, *pristine_, work_->buffer(), ranges, lead_);
  work_->record_commit(cmd);
}

void RegionMemory::record_upload(VkCommandBuffer cmd,
                                 const std::function<void(std::span<uint8_t>)>& change) {
  std::ranges::copy(input().bytes(), transfer().bytes().begin());
  change(contents(transfer()));
  gpu::record_copy(cmd, transfer(), work_->buffer(), whole());
  work_->record_commit(cmd);
}

void RegionMemory::record_download(VkCommandBuffer cmd, const Store& from) {
  from.record_fetch(cmd);
  gpu::record_copy(cmd, from.buffer(), transfer(), whole());
}

bool RegionMemory::downloaded_guards_are_intact() const {
  const ByteView all = transfer_->bytes();
  return measure::bytes_other_than(all.first(lead_), kGuardValue).empty() &&
         measure::bytes_other_than(all.subspan(lead_ + size_bytes()), kGuardValue).empty();
}

}  // namespace vkr
