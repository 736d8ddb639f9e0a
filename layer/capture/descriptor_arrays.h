// Chooses which elements of a descriptor array are captured. A bindless heap may have a million
// descriptors that name all of the application's memory, and a dispatch uses few of them.
#pragma once

#include "layer/capture/snapshot.h"

namespace vkr::layer {

// The elements that a dispatch can reach, for each set and binding that the shader uses.
using ReachByBinding = std::map<std::pair<uint32_t, uint32_t>, Reach>;

// Adds the elements that VKREPLAY_DESCRIPTORS names to those that the shader can index.
ReachByBinding find_reach(const Capture& capture, const ShaderCode& code,
                          const spirv::Interface& interface, bool knows_grid,
                          decltype(spirv::IndexInputs::contents) contents);

// Returns the elements that the shader can reach in a heap, with those first that it is most likely
// to use. `likely` comes right after the known ones.
std::vector<Range> by_priority(const BoundResource& heap, const RangeSet& likely = {});

// Whether the element is captured whatever that costs, because a known index or the user names it.
bool is_required(const BoundResource& bound, uint32_t element);

// Adds the resources of a heap to a snapshot, up to a size. Each buffer is copied from the first to
// the last byte that the heap names, so the work does not grow with the number of descriptors.
class HeapCopies {
 public:
  HeapCopies(Snapshot& snapshot, uint64_t budget_bytes)
      : snapshot_(snapshot), budget_bytes_(budget_bytes) {}

  // Leaves the resource out if it does not fit.
  void offer(const ResolvedDescriptor& resolved);
  // Call this after the last offer(). Returns the staging memory that the copies need.
  uint64_t finish();

 private:
  struct Hull {
    std::shared_ptr<Buffer> buffer;
    Range named;
    Range written;
  };

  bool can_afford(uint64_t size_bytes);

  Snapshot& snapshot_;
  uint64_t budget_bytes_;
  uint64_t spent_bytes_ = 0;
  std::map<const Buffer*, Hull> buffers_;
  // How many copies of each image are paid for. An image that may be written needs two.
  std::map<const Image*, uint64_t> images_;
};

// Limits the entries that heaps take in capture.json, where evenly spaced descriptors share one.
class EntryBudget {
 public:
  EntryBudget();
  bool admit(const ResolvedDescriptor& resolved);

 private:
  uint64_t entries_left_;
  // The last descriptor that was admitted, and its distance from the one before.
  const void* resource_ = nullptr;
  uint32_t element_ = 0;
  Range range_;
  std::optional<uint64_t> stride_;
};

}  // namespace vkr::layer
