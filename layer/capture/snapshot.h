// The set of buffer ranges and images that are copied before a dispatch, and the commands that copy
// them. What the dispatch may write is copied again after it.
#pragma once

#include <map>

#include "layer/capture/descriptors.h"
#include "layer/gpu/staging.h"

namespace vkr::layer {

class Snapshot {
 public:
  enum Moment { kBefore, kAfter };
  enum Use { kRead, kWritten };

  // Either a contiguous range of one allocation, which is copied through the buffers in `pieces`,
  // or subresources of one image. For an image, `range` covers its copied texels.
  struct Area {
    const Memory* memory = nullptr;
    Range range;
    std::vector<BufferSpan> pieces;
    std::shared_ptr<Image> image;
    uint32_t aspect = 0;
    // The key is a mip level and an array layer.
    std::map<std::pair<uint32_t, uint32_t>, VkImageLayout> layouts;
    std::shared_ptr<ImageInfo> info;
    // The parts of `range` that are copied after the dispatch too, and the staging slot of the
    // first.
    RangeSet copied_after;
    size_t first_after_slot = 0;
  };

  // Bytes that were copied after the dispatch, and their offset from the start of some range.
  struct Part {
    uint64_t offset = 0;
    ByteView bytes;
  };

  // Set `keep_alive` if the application is allowed to destroy the buffer while the copies are
  // pending.
  void add(const BufferSpan& span, Use use, bool keep_alive);
  void add(const ResolvedDescriptor& resolved);
  // Merges what was added into areas. Call it once, after the last add().
  // Light copies serve only to look for NaNs. They lack what was_taken() needs.
  void finish(bool is_light);
  bool is_light() const { return is_light_; }
  // Keeps all that is copied alive, even if the application destroys it too early. The caller holds
  // Device::resource_mutex. The result is released from its front.
  std::vector<std::shared_ptr<KeepAlive>> retain_all() const;

  // The size of the memory that is copied, and of the staging memory that the copies need.
  uint64_t size_bytes() const;
  uint64_t staging_bytes() const;
  bool retains_resources() const { return !retained_resources_.empty(); }
  const std::vector<Area>& areas() const { return areas_; }
  // The staging memory has a slot for each area, one for each part that is copied again, and a last
  // slot for two tokens.
  std::vector<uint64_t> slot_sizes() const;
  void record(const Device& device, VkCommandBuffer cmd, const Staging& staging,
              Moment moment) const;
  // Whether the GPU finished the copies of that moment, the last time that it ran them.
  bool was_taken(const Staging& staging, Moment moment) const;

  // Returns the index of the area that has all the copies which the descriptor needs, if any has.
  std::optional<size_t> find(const ResolvedDescriptor& resolved) const;
  // These take a range within the area's `range`.
  ByteView before(const Staging& staging, size_t area, Range range) const;
  std::vector<Part> after(const Staging& staging, size_t area, Range range) const;
  // Returns no bytes if the span is not in the snapshot.
  ByteView before(const Staging& staging, const BufferSpan& span) const;
  // The same, but it also returns no bytes if the dispatch changed any of them.
  ByteView unchanged(const Staging& staging, const BufferSpan& span) const;

 private:
  void retain(const MemoryResource& resource);
  void merge_spans();
  void choose_copies_after();
  std::optional<size_t> find(const BufferSpan& span) const;
  std::optional<size_t> find_image(const ResolvedDescriptor& resolved) const;

  std::vector<BufferSpan> spans_;
  std::vector<BufferSpan> written_spans_;
  // The key is the image's `created_at` and an aspect.
  std::map<std::pair<uint64_t, uint32_t>, Area> images_;
  // The areas of allocations come first, sorted by address. Those of images follow.
  std::vector<Area> areas_;
  size_t memory_areas_ = 0;
  std::map<std::pair<uint64_t, uint32_t>, size_t> image_areas_;
  // Declared in this order so that buffers and images are destroyed before their memory is freed.
  std::vector<std::shared_ptr<KeepAlive>> retained_memory_;
  std::map<const Retainable*, std::shared_ptr<KeepAlive>> retained_resources_;
  // A nonzero value that the GPU writes after the copies of each moment. See was_taken().
  uint32_t token_ = 0;
  bool is_light_ = false;
};

// Returns each pair of mip level and array layer that the view covers.
std::vector<std::pair<uint32_t, uint32_t>> subresources_of(const ImageView& view);

}  // namespace vkr::layer
