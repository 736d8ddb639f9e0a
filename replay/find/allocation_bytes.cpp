#include "replay/find/allocation_bytes.h"

#include "common/format/extents.h"
#include "replay/application/captures/shared_regions.h"
#include "replay/source/fit.h"
#include "replay/worker/binding_plan.h"

namespace vkr {

AllocationBytes bytes_in_allocations(const Capture& capture, const Coverage& bytes) {
  AllocationBytes all;
  for (size_t i = 0; i < bytes.size(); ++i)
    for (const RegionPiece& piece : pieces_of(capture.regions[i]))
      if (const RangeSet moved = moved_part(bytes[i], piece.range, piece.address); !moved.empty())
        all[capture.regions[i].allocation] = all[capture.regions[i].allocation] | moved;
  return all;
}

Coverage bytes_in_regions(const Capture& capture, const AllocationBytes& bytes) {
  Coverage all(capture.regions.size());
  for (size_t i = 0; i < all.size(); ++i)
    if (const auto own = bytes.find(capture.regions[i].allocation); own != bytes.end())
      for (const RegionPiece& piece : pieces_of(capture.regions[i]))
        all[i] = all[i] | moved_part(own->second, piece.addresses(), piece.range.begin);
  return all;
}

std::string place_in_capture(const CaptureFolder& folder, const Coverage& bytes) {
  for (size_t i = 0; i < bytes.size(); ++i)
    if (!bytes[i].empty())
      return describe_place(folder.capture(), captured_shader(folder), i, bytes[i].begin()->begin);
  return "its memory";
}

}  // namespace vkr
