#include "replay/application/captures/shared_regions.h"

#include <algorithm>

#include "common/format/extents.h"

namespace vkr {
namespace {

// What the steps use of one allocation or image.
struct AllocationUse {
  Region region;
  RangeSet addresses;
  std::set<std::pair<uint32_t, uint32_t>> subresources;  // Mip levels and layers.
};

void add_use(std::map<uint64_t, AllocationUse>& uses, const Region& region) {
  AllocationUse& use = uses.try_emplace(region.allocation, AllocationUse{region}).first->second;
  use.region.buffer_usage |= region.buffer_usage;
  if (!region.image) return use.addresses.add(pieces_of(region)[0].addresses());
  for (const ImagePart& part : region.image->parts)
    for (uint32_t i = 0; i < part.layers; ++i) use.subresources.emplace(part.mip, part.layer + i);
}

std::shared_ptr<ImageInfo> image_with(const AllocationUse& use) {
  auto image = std::make_shared<ImageInfo>(*use.region.image);
  std::vector<ImagePart>& parts = image->parts = {};
  for (const auto& [mip, layer] : use.subresources)
    if (!parts.empty() && parts.back().mip == mip &&
        parts.back().layer + parts.back().layers == layer)
      ++parts.back().layers;
    else
      parts.push_back({mip, layer});
  return image;
}

}  // namespace

std::vector<RegionPiece> pieces_of(const Region& region) {
  if (!region.image) return {{{0, region.size_bytes}, region.allocation_offset}};
  std::vector<RegionPiece> pieces;
  const std::vector<Range> places = region.image->places();
  for (size_t i = 0; i < places.size(); ++i) {
    const ImagePart& part = region.image->parts[i];
    const uint64_t layer_bytes = places[i].size() / part.layers;
    for (uint64_t layer = 0; layer < part.layers; ++layer) {
      const uint64_t begin = places[i].begin + layer * layer_bytes;
      pieces.push_back(
          {{begin, begin + layer_bytes}, subresource_address(part.mip, part.layer + layer)});
    }
  }
  return pieces;
}

SharedRegions::SharedRegions(const std::vector<const Capture*>& steps) {
  // A replay makes allocations for each region, and devices limit their number.
  constexpr size_t kMaxRegionsOfAllocation = 16;
  std::map<uint64_t, AllocationUse> uses;
  for (const Capture* step : steps) {
    // A copy of what an earlier step uses brings its target into the sequence.
    for (const QueueCommand& command : step->position->commands) {
      const auto source = command.from ? uses.find(command.from->memory) : uses.end();
      if (source == uses.end()) continue;
      for (const Range& range :
           moved_part(source->second.addresses, command.from->range, command.to->range.begin))
        add_use(uses, {.size_bytes = range.size(),
                       .allocation_offset = range.begin,
                       .memory_properties = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                       .allocation = command.to->memory});
    }
    for (const Region& region : step->regions) {
      add_use(uses, region);
      // What a dispatch binds is known better than the target of a copy.
      if (Region& known = uses[region.allocation].region; known.heap_size_bytes == 0)
        known = region;
    }
  }
  for (auto& [allocation, use] : uses) {
    Region& region = use.region;
    region.before = region.after = {};
    region.written.reset();
    if (region.image) {
      region.image = image_with(use);
      region.size_bytes = region.image->size_bytes();
      add(region);
    }
    for (const Range& range : use.addresses.coarsened(kMaxRegionsOfAllocation)) {
      region.allocation_offset = range.begin;
      region.size_bytes = range.size();
      add(region);
    }
  }
}

void SharedRegions::add(Region region) {
  for (const RegionPiece& piece : pieces_of(region))
    pieces_[region.allocation].emplace_back(piece, regions_.size());
  region.allocation = 0;
  regions_.push_back(std::move(region));
}

void SharedRegions::locate(const Place& in_allocation,
                           const std::function<void(const Place&, uint64_t)>& visit) const {
  const auto known = pieces_.find(in_allocation.memory);
  if (known == pieces_.end()) return;
  const Range wanted = in_allocation.range;
  auto at = std::ranges::upper_bound(known->second, wanted.begin, {},
                                     [](const auto& entry) { return entry.first.addresses().end; });
  for (; at != known->second.end() && at->first.address < wanted.end; ++at) {
    const auto& [piece, region] = *at;
    const uint64_t begin = std::max(wanted.begin, piece.address);
    const uint64_t size_bytes = std::min(wanted.end, piece.addresses().end) - begin;
    const uint64_t offset = piece.range.begin + begin - piece.address;
    visit({region, {offset, offset + size_bytes}}, begin);
  }
}

void SharedRegions::translate(const Region& region, Range range,
                              const std::function<void(Range, const Place&)>& visit) const {
  for (const RegionPiece& piece : pieces_of(region))
    for (const Range& part : RangeSet(range) & RangeSet(piece.range)) {
      const uint64_t address = piece.address + part.begin - piece.range.begin;
      locate({region.allocation, {address, address + part.size()}},
             [&](const Place& place, uint64_t) { visit(part, place); });
    }
}

std::map<uint32_t, RangeSet> SharedRegions::moved(const Capture& step,
                                                  const Coverage& bytes) const {
  std::map<uint32_t, RangeSet> all;
  for (size_t i = 0; i < bytes.size(); ++i)
    translate(step.regions[i], {0, UINT64_MAX}, [&](Range part, const Place& place) {
      all[place.memory] = all[place.memory] | moved_part(bytes[i], part, place.range.begin);
    });
  return all;
}

std::map<uint32_t, std::vector<Extent>> SharedRegions::moved(
    const Capture& step, std::vector<Extent> Region::*contents) const {
  std::map<uint32_t, std::vector<Extent>> all;
  for (const Region& region : step.regions)
    translate(region, {0, UINT64_MAX}, [&](Range part, const Place& place) {
      overlay(all[place.memory], moved_part(region.*contents, part, place.range.begin));
    });
  return all;
}

View SharedRegions::moved(const Capture& step, View view) const {
  if (!view.region) return view;
  std::optional<Place> all;
  translate(step.regions[*view.region], view.range, [&](Range, const Place& place) {
    all = Place{place.memory, {all.value_or(place).range.begin, place.range.end}};
  });
  view.region = all.value().memory;
  view.range = all->range;
  return view;
}

}  // namespace vkr
