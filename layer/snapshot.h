// The memory that a probe copies, before and after its dispatch.
#pragma once

#include <map>

#include "layer/sources.h"
#include "layer/staging.h"

namespace vkr::layer {

class Snapshot {
 public:
  enum Moment { kBefore, kAfter };

  // A stretch of an allocation; or some of an image, and then `range` is that of its texels.
  struct Area {
    const Memory* memory = nullptr;
    Range range;
    std::vector<Span> pieces;
    std::shared_ptr<Image> image;
    uint32_t aspect = 0;
    std::map<std::pair<uint32_t, uint32_t>, VkImageLayout> layouts;  // By mip and layer.
    std::shared_ptr<ImageInfo> info;
  };

  // `on_loan`: the application may destroy it while the copies are pending.
  void add(const Span& span, bool on_loan);
  void add(const Source& source);
  // After the last add().
  void finish();

  uint64_t size_bytes() const;
  const std::vector<Area>& areas() const { return areas_; }
  Staging make_staging(Device& device) const;
  void record(const Device& device, VkCommandBuffer cmd, const Staging& staging,
              Moment moment) const;
  // Whether the GPU got past the copies of that moment, in their latest run.
  bool was_taken(const Staging& staging, Moment moment) const;

  // The area that has all of it; nothing if there is none.
  std::optional<size_t> find(const Memory* memory, Range range) const;
  std::optional<size_t> find_image(const Source& source) const;
  static ByteView bytes(const Staging& staging, size_t area, Moment moment) {
    return staging.slots()[2 * area + moment].bytes;
  }
  // Empty if it is not in the snapshot.
  ByteView bytes(const Staging& staging, const Span& span, Moment moment) const;

 private:
  void lend(const Occupant& occupant);

  std::vector<Span> spans_;
  std::map<std::pair<uint64_t, uint32_t>, Area> images_;  // By age and aspect.
  std::vector<Area> areas_;                               // Those of memory first, in order.
  size_t memory_areas_ = 0;
  std::map<std::pair<uint64_t, uint32_t>, size_t> image_areas_;
  std::vector<std::shared_ptr<Loan>> memory_loans_;
  std::map<const Lendable*, std::shared_ptr<Loan>> loans_;
  uint32_t token_ = 0;
};

// The mips and layers that a view reaches, as pairs.
std::vector<std::pair<uint32_t, uint32_t>> subresources_of(const ImageView& view);

// Everything before it finishes, and is visible to everything after it and to the host.
void record_full_barrier(const Device& device, VkCommandBuffer cmd,
                         std::span<const VkImageMemoryBarrier> images = {});

}  // namespace vkr::layer
