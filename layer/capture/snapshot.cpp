#include "layer/capture/snapshot.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "common/vulkan/tables.h"
#include "layer/gpu/barrier.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

constexpr uint32_t kPlanes =
    VK_IMAGE_ASPECT_PLANE_0_BIT | VK_IMAGE_ASPECT_PLANE_1_BIT | VK_IMAGE_ASPECT_PLANE_2_BIT;

std::shared_ptr<ImageInfo> describe(const Snapshot::Area& area) {
  auto info = std::make_shared<ImageInfo>(area.image->info);
  info->aspect = area.aspect;
  if ((area.aspect & kPlanes) != 0) {
    const Format::Plane& plane =
        find_format(info->format)
            ->planes[std::countr_zero(area.aspect / VK_IMAGE_ASPECT_PLANE_0_BIT)];
    info->format = static_cast<VkFormat>(plane.format);
    info->extent = {info->extent[0] / plane.width_divisor, info->extent[1] / plane.height_divisor,
                    1};
    info->aspect = VK_IMAGE_ASPECT_COLOR_BIT;
  }
  for (const auto& [place, layout] : area.layouts) {
    std::vector<ImagePart>& parts = info->parts;
    if (!parts.empty() && parts.back().mip == place.first &&
        parts.back().layer + parts.back().layers == place.second &&
        area.layouts.at({place.first, place.second - 1}) == layout)
      ++parts.back().layers;
    else
      parts.push_back({place.first, place.second});
  }
  return info;
}

// A layout transition must cover all aspects of the image, unless the image is disjoint or
// separateDepthStencilLayouts is enabled.
VkImageAspectFlags aspects_to_change(const Device& device, const Snapshot::Area& area) {
  const ImageInfo& image = area.image->info;
  if ((area.aspect & kPlanes) != 0)
    return (image.flags & VK_IMAGE_CREATE_DISJOINT_BIT) != 0 ? area.aspect
                                                             : +VK_IMAGE_ASPECT_COLOR_BIT;
  const bool has_both =
      image.format >= VK_FORMAT_D16_UNORM_S8_UINT && image.format <= VK_FORMAT_D32_SFLOAT_S8_UINT;
  return has_both && !device.facts.has_separate_depth_layouts
             ? VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT
             : area.aspect;
}

void record_image_copy(const Device& device, VkCommandBuffer cmd, const Snapshot::Area& area,
                       const Staging::Slot& to) {
  const std::vector<ImagePart>& parts = area.info->parts;
  const std::vector<Range> places = area.info->places();
  for (size_t i = 0; i < parts.size(); ++i) {
    const ImagePart& part = parts[i];
    const VkImageLayout layout = area.layouts.at({part.mip, part.layer});
    const VkImageLayout copying =
        layout == VK_IMAGE_LAYOUT_GENERAL ? layout : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    const auto change = [&](VkImageLayout from, VkImageLayout next) {
      const bool all_slices = area.image->info.type == VK_IMAGE_TYPE_3D;
      const VkImageMemoryBarrier barrier{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                         nullptr,
                                         VK_ACCESS_MEMORY_WRITE_BIT,
                                         VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                         from,
                                         next,
                                         VK_QUEUE_FAMILY_IGNORED,
                                         VK_QUEUE_FAMILY_IGNORED,
                                         area.image->handle,
                                         {aspects_to_change(device, area), part.mip, 1, part.layer,
                                          all_slices ? VK_REMAINING_ARRAY_LAYERS : part.layers}};
      if (from != next) record_full_barrier(device, cmd, {&barrier, 1});
    };
    VkBufferImageCopy copy = area.info->copy_of(part, to.offset + places[i].begin);
    copy.imageSubresource.aspectMask = area.aspect;
    change(layout, copying);
    device.next.CmdCopyImageToBuffer(cmd, area.image->handle, copying, to.buffer, 1, &copy);
    change(copying, layout);
  }
}

// Copies `range` of the area, which for an image is all of it.
void record_area_copy(const Device& device, VkCommandBuffer cmd, const Snapshot::Area& area,
                      Range range, const Staging::Slot& to) {
  if (area.image) record_image_copy(device, cmd, area, to);
  for (const BufferSpan& piece : area.pieces) {
    const uint64_t begin = std::max(piece.in_memory().begin, range.begin);
    const uint64_t end = std::min(piece.in_memory().end, range.end);
    if (begin >= end) continue;
    const VkBufferCopy copy{begin - piece.buffer->memory_offset, to.offset + begin - range.begin,
                            end - begin};
    device.next.CmdCopyBuffer(cmd, piece.buffer->handle, to.buffer, 1, &copy);
  }
}

void sort_by_address(std::vector<BufferSpan>& spans) {
  std::ranges::sort(spans, {}, [](const BufferSpan& span) {
    return std::pair(span.buffer->memory.get(), span.in_memory().begin);
  });
}

}  // namespace

std::vector<std::pair<uint32_t, uint32_t>> subresources_of(const ImageView& view) {
  const bool has_layers = view.image->info.type != VK_IMAGE_TYPE_3D;
  std::vector<std::pair<uint32_t, uint32_t>> all;
  for (uint32_t mip = 0; mip < view.info.mips; ++mip)
    for (uint32_t layer = 0; layer < (has_layers ? view.info.layers : 1); ++layer)
      all.emplace_back(view.info.mip + mip, has_layers ? view.info.layer + layer : 0);
  return all;
}

void Snapshot::retain(const MemoryResource& resource) {
  if (retained_resources_.contains(&resource)) return;
  retained_resources_[&resource] = resource.retain();
  if (resource.memory) retained_memory_.push_back(resource.memory->retain());
}

void Snapshot::add(const BufferSpan& span, Use use, bool keep_alive) {
  if (keep_alive) retain(*span.buffer);
  if (span.range.size() == 0) return;
  spans_.push_back(span);
  if (use == kWritten) written_spans_.push_back(span);
}

void Snapshot::add(const ResolvedDescriptor& resolved) {
  if (resolved.span.buffer)
    add(resolved.span, resolved.writable ? kWritten : kRead, resolved.optional);
  if (!resolved.image_view) return;
  const ImageView& view = *resolved.image_view;
  if (resolved.optional) retain(*view.image);
  Area& area = images_[{view.image->created_at, view.aspect}];
  area.image = view.image;
  area.aspect = view.aspect;
  // finish() cuts this range to the size of the area.
  if (resolved.writable) area.copied_after.add({0, UINT64_MAX});
  for (const auto& place : subresources_of(view)) area.layouts.emplace(place, resolved.layout);
}

void Snapshot::merge_spans() {
  // With more spans than this, the gaps between the spans of one buffer are copied too, which keeps
  // the number of areas small.
  constexpr size_t kMaxSeparate = 256;
  sort_by_address(spans_);
  for (const BufferSpan& span : spans_) {
    const Range range = span.in_memory();
    const bool same_buffer = !areas_.empty() && areas_.back().pieces.back().buffer == span.buffer;
    if (areas_.empty() || areas_.back().memory != span.buffer->memory.get() ||
        (range.begin > areas_.back().range.end && !(same_buffer && spans_.size() > kMaxSeparate)))
      areas_.push_back({span.buffer->memory.get(), range, {span}});
    Area& area = areas_.back();
    if (range.end <= area.range.end) continue;
    if (same_buffer)
      area.pieces.back().range.end = span.range.end;
    else
      area.pieces.push_back(
          {span.buffer, {area.range.end - span.buffer->memory_offset, span.range.end}});
    area.range.end = range.end;
  }
  spans_ = {};
  memory_areas_ = areas_.size();
}

void Snapshot::choose_copies_after() {
  // Small inputs are copied again too, which shows whether something else changed them meanwhile.
  constexpr uint64_t kMaxInputBytes = 4 << 20;
  constexpr size_t kMaxParts = 64;
  sort_by_address(written_spans_);
  for (const BufferSpan& span : std::exchange(written_spans_, {}))
    areas_[find(span).value()].copied_after.add(span.in_memory());
  uint64_t left_bytes = is_light_ ? 0 : kMaxInputBytes;
  size_t slot = areas_.size();
  for (Area& area : areas_) {
    const RangeSet whole(area.range);
    area.copied_after = (area.copied_after & whole).coarsened(kMaxParts);
    if (const uint64_t rest = area.range.size() - area.copied_after.size_bytes();
        rest <= left_bytes) {
      left_bytes -= rest;
      area.copied_after = whole;
    }
    area.first_after_slot = slot;
    slot += area.copied_after.ranges().size();
  }
}

std::vector<std::shared_ptr<KeepAlive>> Snapshot::retain_all() const {
  std::vector<std::shared_ptr<KeepAlive>> all;
  for (const Area& area : areas_) {
    if (area.image) all.push_back(area.image->retain());
    for (const BufferSpan& piece : area.pieces) all.push_back(piece.buffer->retain());
  }
  for (const Area& area : areas_)
    if (const Memory* memory = area.image ? area.image->memory.get() : area.memory)
      all.push_back(memory->retain());
  return all;
}

void Snapshot::finish(bool is_light) {
  is_light_ = is_light;
  merge_spans();
  for (auto& [key, area] : std::exchange(images_, {})) {
    area.info = describe(area);
    area.range = {0, area.info->size_bytes()};
    image_areas_[key] = areas_.size();
    areas_.push_back(std::move(area));
  }
  choose_copies_after();
  token_ = static_cast<uint32_t>(std::chrono::steady_clock::now().time_since_epoch().count()) | 1;
}

uint64_t Snapshot::size_bytes() const {
  uint64_t total = 0;
  for (const Area& area : areas_) total += area.range.size();
  return total;
}

uint64_t Snapshot::staging_bytes() const {
  uint64_t total = size_bytes();
  for (const Area& area : areas_) total += area.copied_after.size_bytes();
  return total;
}

std::vector<uint64_t> Snapshot::slot_sizes() const {
  std::vector<uint64_t> sizes_bytes;
  for (const Area& area : areas_) sizes_bytes.push_back(area.range.size());
  for (const Area& area : areas_)
    for (const Range& part : area.copied_after) sizes_bytes.push_back(part.size());
  sizes_bytes.push_back(2 * sizeof token_);
  return sizes_bytes;
}

void Snapshot::record(const Device& device, VkCommandBuffer cmd, const Staging& staging,
                      Moment moment) const {
  const Staging::Slot& marks = staging.slots().back();
  // A search for NaNs copies around every dispatch, and does without the tokens and their barriers.
  const bool has_tokens = !is_light_ || areas_.size() > memory_areas_;
  if (staging.is_filtered())
    record_device_barrier(device, cmd);
  else
    record_full_barrier(device, cmd);
  if (moment == kBefore && has_tokens) {
    device.next.CmdFillBuffer(cmd, marks.buffer, marks.offset, marks.bytes.size(), 0);
    // The copies do not write the padding between the parts of an image, so it is cleared.
    const auto clear = [&](const Staging::Slot& padded) {
      device.next.CmdFillBuffer(cmd, padded.buffer, padded.offset,
                                (padded.bytes.size() + 3) / 4 * 4, 0);
    };
    for (size_t i = memory_areas_; i < areas_.size(); ++i) {
      clear(staging.slots()[i]);
      if (!areas_[i].copied_after.empty()) clear(staging.slots()[areas_[i].first_after_slot]);
    }
    record_full_barrier(device, cmd);
  }
  for (size_t i = 0; i < areas_.size(); ++i) {
    const Area& area = areas_[i];
    if (moment == kBefore) {
      record_area_copy(device, cmd, area, area.range, staging.slots()[i]);
      continue;
    }
    size_t slot = area.first_after_slot;
    for (const Range& part : area.copied_after)
      record_area_copy(device, cmd, area, part, staging.slots()[slot++]);
  }
  // The filter has a barrier of its own before it reads the copies.
  if (staging.is_filtered()) return record_wait_for_transfers(device, cmd);
  record_full_barrier(device, cmd);
  if (!has_tokens) return;
  device.next.CmdFillBuffer(cmd, marks.buffer, marks.offset + moment * sizeof token_, sizeof token_,
                            token_);
  record_full_barrier(device, cmd);
}

bool Snapshot::was_taken(const Staging& staging, Moment moment) const {
  return bits_of(staging.slots().back().bytes.subspan(moment * sizeof token_, sizeof token_)) ==
         token_;
}

std::optional<size_t> Snapshot::find(const BufferSpan& span) const {
  const Memory* memory = span.buffer->memory.get();
  const Range range = span.in_memory();
  const std::span<const Area> all(areas_.data(), memory_areas_);
  const auto found = std::ranges::lower_bound(
      all, std::pair(memory, range.end), {},
      [](const Area& area) { return std::pair(area.memory, area.range.end); });
  if (found == all.end() || found->memory != memory || found->range.begin > range.begin)
    return std::nullopt;
  return found - all.begin();
}

std::optional<size_t> Snapshot::find_image(const ResolvedDescriptor& resolved) const {
  const ImageView& view = *resolved.image_view;
  const auto found = image_areas_.find({view.image->created_at, view.aspect});
  if (found == image_areas_.end()) return std::nullopt;
  const auto& layouts = areas_[found->second].layouts;
  for (const auto& place : subresources_of(view))
    if (!layouts.contains(place) || layouts.at(place) != resolved.layout) return std::nullopt;
  return found->second;
}

std::optional<size_t> Snapshot::find(const ResolvedDescriptor& resolved) const {
  const std::optional<size_t> area =
      resolved.image_view ? find_image(resolved) : find(resolved.span);
  if (!area || !resolved.writable) return area;
  const Range needed = resolved.image_view ? areas_[*area].range : resolved.span.in_memory();
  const bool is_copied_after = std::ranges::any_of(areas_[*area].copied_after, [&](Range part) {
    return part.begin <= needed.begin && needed.end <= part.end;
  });
  return is_copied_after ? area : std::nullopt;
}

ByteView Snapshot::before(const Staging& staging, size_t area, Range range) const {
  return staging.slots()[area].bytes.subspan(range.begin - areas_[area].range.begin, range.size());
}

std::vector<Snapshot::Part> Snapshot::after(const Staging& staging, size_t area,
                                            Range range) const {
  std::vector<Part> parts;
  size_t slot = areas_[area].first_after_slot;
  for (const Range& copied : areas_[area].copied_after) {
    const ByteView bytes = staging.slots()[slot++].bytes;
    const uint64_t begin = std::max(copied.begin, range.begin);
    const uint64_t end = std::min(copied.end, range.end);
    if (begin < end)
      parts.push_back({begin - range.begin, bytes.subspan(begin - copied.begin, end - begin)});
  }
  return parts;
}

ByteView Snapshot::before(const Staging& staging, const BufferSpan& span) const {
  const std::optional<size_t> area = find(span);
  return area ? before(staging, *area, span.in_memory()) : ByteView();
}

ByteView Snapshot::unchanged(const Staging& staging, const BufferSpan& span) const {
  const std::optional<size_t> area = find(span);
  if (!area) return {};
  const ByteView bytes = before(staging, *area, span.in_memory());
  for (const Part& part : after(staging, *area, span.in_memory()))
    if (std::memcmp(&bytes[part.offset], part.bytes.data(), part.bytes.size()) != 0) return {};
  return bytes;
}

}  // namespace vkr::layer
