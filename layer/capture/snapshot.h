// The set of buffer ranges and images that are copied before and after a dispatch, and the commands
// that copy them.
#pragma once

#include <map>

#include "layer/capture/descriptors.h"
#include "layer/gpu/staging.h"

namespace vkr::layer {

class Snapshot {
 public:
  enum Moment { kBefore, kAfter };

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
  };

  // Set `keep_alive` if the application is allowed to destroy the buffer while the copies are
  // pending.
  void add(const BufferSpan& span, bool keep_alive);
  void add(const ResolvedDescriptor& resolved);
  // Merges what was added into areas. Call it once, after the last add().
  void finish();

  uint64_t size_bytes() const;
  const std::vector<Area>& areas() const { return areas_; }
  // Allocates two slots for each area (before and after), and a last slot for two tokens.
  Staging make_staging(Device& device) const;
  void record(const Device& device, VkCommandBuffer cmd, const Staging& staging,
              Moment moment) const;
  // Whether the GPU finished the copies of that moment, the last time that it ran them.
  bool was_taken(const Staging& staging, Moment moment) const;

  // Each returns the index of the area that contains the whole range or image view, if there is
  // one.
  std::optional<size_t> find(const Memory* memory, Range range) const;
  std::optional<size_t> find_image(const ResolvedDescriptor& resolved) const;
  static ByteView bytes(const Staging& staging, size_t area, Moment moment) {
    return staging.slots()[2 * area + moment].bytes;
  }
  // Returns no bytes if the span is not in the snapshot.
  ByteView bytes(const Staging& staging, const BufferSpan& span, Moment moment) const;

 private:
  void retain(const MemoryResource& resource);

  std::vector<BufferSpan> spans_;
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
};

// Returns each pair of mip level and array layer that the view covers.
std::vector<std::pair<uint32_t, uint32_t>> subresources_of(const ImageView& view);

}  // namespace vkr::layer
