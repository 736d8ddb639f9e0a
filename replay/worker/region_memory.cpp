#include "replay/worker/region_memory.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/model/differences.h"
#include "replay/worker/protocol/activity.h"

namespace vkr {
namespace {

constexpr uint64_t kGuardBytes = 4096;

// Returns the offset of the region within its buffers. The region keeps the offset within a page
// that it had in the application, unless this device needs another alignment for its views.
uint64_t choose_start_offset(const gpu::PhysicalDevice& device, const Region& region,
                             const std::vector<const View*>& views) {
  if (region.image) return kTexelAlignment;
  const VkPhysicalDeviceLimits& limits = device.properties.limits;
  // Each pair holds a view's offset modulo its required alignment, and that alignment.
  std::set<std::pair<uint64_t, uint64_t>> constraints;
  for (const View* view : views) {
    uint64_t alignment = is_storage_descriptor(view->type) ? limits.minStorageBufferOffsetAlignment
                                                           : limits.minUniformBufferOffsetAlignment;
    if (is_texel_descriptor(view->type)) alignment = limits.minTexelBufferOffsetAlignment;
    // The shader may rely on the alignment that the address had in the application, so that
    // alignment is kept, up to 256 bytes.
    const uint64_t from_address = view->set == kAddressedSet ? view->address % 256 : 0;
    if (view->set == kAddressedSet)
      alignment = from_address == 0 ? 256 : from_address & -from_address;
    constraints.emplace(view->range.begin % alignment, alignment);
  }
  const uint64_t preferred = kGuardBytes + region.allocation_offset % kGuardBytes;
  for (uint64_t start_offset = preferred; start_offset < preferred + 256; ++start_offset)
    if (std::ranges::all_of(constraints, [&](const auto& constraint) {
          return (start_offset + constraint.first) % constraint.second == 0;
        }))
      return start_offset;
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

void add_shifted(RangeSet& all, const RangeSet& more, uint64_t offset) {
  for (const Range& range : more) all.add({offset + range.begin, offset + range.end});
}

}  // namespace

RegionMemory::RegionMemory(const ReplayDevice& replay_device, const CaptureFolder& folder,
                           uint32_t index, const std::vector<const View*>& views,
                           MemoryChoice choice)
    : device_(replay_device.device()),
      transfer_(replay_device.transfer()),
      folder_(folder),
      region_(folder.capture().regions[index]),
      start_offset_(choose_start_offset(device_.physical(), region_, views)),
      buffer_bytes_((start_offset_ + size_bytes() + kGuardBytes + 15) / 16 * 16),
      usage_(usage_for(device_, region_, views)),
      placement_(placement_for(device_, region_, choice)),
      changes_(region_.changes()) {
  for (const View* view : views) image_usage_ |= image_usage_for(view->type);
  load();
}

void RegionMemory::load() {
  const process::Activity activity("loading the capture");
  work_ = make_memory(placement_);
  device_.run([&](VkCommandBuffer cmd) {
    gpu::record_fill(cmd, work_->buffer(), {0, buffer_bytes_}, kFiller);
  });
  transfer_.upload(folder_, region_.before, work_->buffer(), start_offset_);
  if (region_.image) device_.run([&](VkCommandBuffer cmd) { work_->record_copy_to_image(cmd); });
}

std::unique_ptr<BindableMemory> RegionMemory::make_memory(const gpu::Placement& placement) const {
  return std::make_unique<BindableMemory>(device_,
                                          gpu::Buffer(device_, buffer_bytes_, placement, usage_),
                                          start_offset_, region_.image.get(), image_usage_);
}

std::unique_ptr<BindableMemory> RegionMemory::reallocate() {
  std::unique_ptr<BindableMemory> old = std::move(work_);
  inputs_.reset();
  expected_.reset();
  load();
  return old;
}

BindableMemory& RegionMemory::shadow() {
  if (shadow_) return *shadow_;
  shadow_ = make_memory(gpu::Placement::on_device());
  if (cropped_) shadow_->crop_image(cropped_);
  return *shadow_;
}

void RegionMemory::record_save_inputs(VkCommandBuffer cmd) {
  if (inputs_) return;
  inputs_.emplace(device_, buffer_bytes_, gpu::Placement::on_device());
  gpu::record_copy(cmd, work_->buffer(), *inputs_, whole());
  gpu::record_barrier(cmd);
}

const gpu::Buffer& RegionMemory::expected() {
  if (!inputs_) device_.run([&](VkCommandBuffer cmd) { record_save_inputs(cmd); });
  if (changes_.empty()) return *inputs_;
  if (!expected_) {
    expected_.emplace(device_, buffer_bytes_, gpu::Placement::on_device());
    device_.run([&](VkCommandBuffer cmd) { gpu::record_copy(cmd, *inputs_, *expected_, whole()); });
    if (!folder_.capture().outputs_hashed)
      transfer_.upload(folder_, changes_, *expected_, start_offset_);
  }
  return *expected_;
}

void RegionMemory::record_restore(VkCommandBuffer cmd) {
  record_save_inputs(cmd);
  gpu::record_copy(cmd, *inputs_, work_->buffer(), whole());
  work_->record_copy_to_image(cmd);
}

void RegionMemory::record_restore(VkCommandBuffer cmd, const RangeSet& ranges) {
  if (ranges.empty()) return;
  record_save_inputs(cmd);
  gpu::record_copy(cmd, *inputs_, work_->buffer(), ranges, start_offset_);
  work_->record_copy_to_image(cmd);
}

void RegionMemory::record_fill(VkCommandBuffer cmd, const RangeSet& ranges, uint32_t word) const {
  for (const Range& range : to_buffer(ranges))
    if (const Range words{(range.begin + 3) / 4 * 4, range.end / 4 * 4}; words.begin < words.end)
      gpu::record_fill(cmd, work_->buffer(), words, word);
  gpu::record_barrier(cmd);
  work_->record_copy_to_image(cmd);
}

RangeSet RegionMemory::from_buffer(const RangeSet& bytes) const {
  RangeSet shifted;
  for (const Range& range : bytes& RangeSet({start_offset_, start_offset_ + size_bytes()}))
    shifted.add({range.begin - start_offset_, range.end - start_offset_});
  return shifted;
}

std::vector<Range> RegionMemory::to_buffer(const RangeSet& bytes) const {
  std::vector<Range> shifted;
  for (const Range& range : bytes& RangeSet({0, size_bytes()}))
    shifted.push_back({range.begin + start_offset_, range.end + start_offset_});
  return shifted;
}

MemoryTransfer::Visit RegionMemory::from_buffer(const MemoryTransfer::Visit& visit) const {
  return [&visit, this](Range piece, std::span<uint8_t> first, ByteView second) {
    visit({piece.begin - start_offset_, piece.end - start_offset_}, first, second);
  };
}

void RegionMemory::read(const RangeSet& ranges, bool with_expected,
                        const MemoryTransfer::Visit& visit) {
  transfer_.read(work_->buffer(), with_expected ? &expected() : nullptr, to_buffer(ranges),
                 from_buffer(visit));
}

void RegionMemory::edit(const RangeSet& ranges, bool with_expected,
                        const MemoryTransfer::Visit& visit) {
  transfer_.edit(work_->buffer(), with_expected ? &expected() : nullptr, to_buffer(ranges),
                 from_buffer(visit));
  if (region_.image) device_.run([&](VkCommandBuffer cmd) { work_->record_copy_to_image(cmd); });
}

RangeSet RegionMemory::bytes_written_to_shadow(uint8_t fill_byte) {
  RangeSet found;
  const gpu::Buffer& buffer = shadow().buffer();
  transfer_.read(buffer, nullptr,
                 transfer_.find_differing_blocks(buffer, nullptr, fill_byte * 0x01010101U).ranges(),
                 [&](Range piece, ByteView bytes, ByteView) {
                   add_shifted(found, measure::bytes_other_than(bytes, fill_byte), piece.begin);
                 });
  RangeSet written = from_buffer(found);
  if (!found.empty() && found.ranges().back().end > start_offset_ + size_bytes())
    written.add({size_bytes(), size_bytes() + 1});
  return written;
}

RangeSet RegionMemory::changed() {
  RangeSet found;
  const gpu::Buffer& after = expected();
  transfer_.read(after, &*inputs_, to_buffer(bytes_in(changes_)),
                 [&](Range piece, ByteView first, ByteView second) {
                   add_shifted(found, measure::differing_bytes(first, second), piece.begin);
                 });
  return from_buffer(found);
}

RangeSet RegionMemory::possibly_differing_bytes() {
  return from_buffer(transfer_.find_differing_blocks(work_->buffer(), &expected()));
}

void RegionMemory::update_deviation() {
  const gpu::Buffer& expected_buffer = expected();
  RangeSet found;
  std::string hashes;
  transfer_.read(work_->buffer(), &expected_buffer,
                 transfer_.find_differing_blocks(work_->buffer(), &expected_buffer).ranges(),
                 [&](Range piece, ByteView first, ByteView second) {
                   if (std::memcmp(first.data(), second.data(), first.size()) == 0) return;
                   const uint64_t begin = std::ranges::mismatch(first, second).in1 - first.begin();
                   const uint64_t end =
                       first.rend() -
                       std::mismatch(first.rbegin(), first.rend(), second.rbegin()).first;
                   found.add({piece.begin + begin, piece.begin + end});
                   hashes += strf("{}:{}", piece.begin, long_hash(first));
                 });
  deviation_ = {from_buffer(found), false, hashes.empty() ? "" : long_hash(bytes_of(hashes))};
  deviation_.in_guards = deviation_.bytes.size_bytes() != found.size_bytes();
}

bool RegionMemory::matches_output_hashes() {
  return std::ranges::all_of(changes_, [&](const Extent& extent) {
    Bytes bytes;
    read(RangeSet(extent.range), false, [&](Range, ByteView piece, ByteView) {
      bytes.insert(bytes.end(), piece.begin(), piece.end());
    });
    return long_hash(bytes) == extent.blob;
  });
}

void RegionMemory::adopt_current_outputs() {
  if (changes_.empty()) return;
  const gpu::Buffer& expected_buffer = expected();
  device_.run([&](VkCommandBuffer cmd) {
    gpu::record_copy(cmd, work_->buffer(), expected_buffer, bytes_in(changes_), start_offset_);
  });
}

void RegionMemory::keep_captured(bool is_written) {
  const gpu::Buffer& outputs = expected();
  captured_inputs_.emplace(device_, buffer_bytes_, gpu::Placement::on_device());
  if (is_written) captured_outputs_.emplace(device_, buffer_bytes_, gpu::Placement::on_device());
  const bool needs_expected = is_written && !expected_;
  if (needs_expected) expected_.emplace(device_, buffer_bytes_, gpu::Placement::on_device());
  device_.run([&](VkCommandBuffer cmd) {
    gpu::record_copy(cmd, *inputs_, *captured_inputs_, whole());
    if (is_written) gpu::record_copy(cmd, outputs, *captured_outputs_, whole());
    if (needs_expected) gpu::record_copy(cmd, outputs, *expected_, whole());
  });
  // On another input, the dispatch may change any byte of a region that it writes.
  changes_.clear();
  if (is_written) changes_.push_back({{0, size_bytes()}});
}

void RegionMemory::crop_image(std::optional<gpu::CroppedSize> size) {
  if (size == cropped_) return;
  cropped_ = size;
  work_->crop_image(size);
  if (shadow_) shadow_->crop_image(size);
}

void RegionMemory::record_load_captured(VkCommandBuffer cmd) const {
  gpu::record_copy(cmd, *captured_inputs_, work_->buffer(), whole());
  work_->record_copy_to_image(cmd);
}

void RegionMemory::record_adopt_inputs(VkCommandBuffer cmd) const {
  gpu::record_copy(cmd, work_->buffer(), *inputs_, whole());
}

void RegionMemory::record_adopt_outputs(VkCommandBuffer cmd) const {
  work_->record_copy_from_image(cmd);
  gpu::record_copy(cmd, work_->buffer(), *expected_, bytes_in(changes_), start_offset_);
}

}  // namespace vkr
