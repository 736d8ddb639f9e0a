// Lays out the memory of several captures of one run, so that bytes which were the same in the
// application are the same in a sequence.
#pragma once

#include "common/format/capture.h"

namespace vkr {

// A part of a region, and where it lies in the application's allocation. For an image, that is a
// subresource_address().
struct RegionPiece {
  Range range;
  uint64_t address = 0;

  Range addresses() const { return {address, address + range.size()}; }
};

std::vector<RegionPiece> pieces_of(const Region& region);

class SharedRegions {
 public:
  // The captures must have QueuePositions.
  explicit SharedRegions(const std::vector<const Capture*>& steps);

  // They have no contents.
  const std::vector<Region>& regions() const { return regions_; }

  // Calls `visit` with each part of a place in an allocation that a region holds, and with the
  // address at which that part starts.
  void locate(const Place& in_allocation,
              const std::function<void(const Place&, uint64_t)>& visit) const;

  // These translate from a region of one of the captures. The keys of the results are regions.
  std::map<uint32_t, RangeSet> moved(const Capture& step, const Coverage& bytes) const;
  std::map<uint32_t, std::vector<Extent>> moved(const Capture& step,
                                                std::vector<Extent> Region::*contents) const;
  View moved(const Capture& step, View view) const;

 private:
  // Calls `visit` with each part of a range of the region, and the place that it has here.
  void translate(const Region& region, Range range,
                 const std::function<void(Range, const Place&)>& visit) const;
  void add(Region region);

  std::vector<Region> regions_;
  // By allocation, each piece with its region, sorted by address.
  std::map<uint64_t, std::vector<std::pair<RegionPiece, uint32_t>>> pieces_;
};

}  // namespace vkr
