#include "replay/engine/relocation.h"

#include <algorithm>

namespace vkr {

Relocation::Relocation(const Capture& capture, std::deque<RegionMemory>& regions)
    : capture_(capture), regions_(regions) {
  for (const View& view : capture.views) {
    if (view.set != kAddressedSet) continue;
    theirs_.add(addressed_.size(), view.address, view.range.size());
    addressed_.push_back(&view);
  }
}

uint64_t Relocation::ours(AddressMap::Place place) const {
  const View& view = *addressed_[place.buffer];
  const RegionMemory& region = regions_[*view.region];
  return region.work().buffer().address() + region.lead() + view.range.begin + place.offset;
}

void Relocation::apply(std::span<uint8_t> bytes) const {
  theirs_.scan(bytes, [&](uint64_t at, AddressMap::Place place) {
    const uint64_t address = ours(place);
    std::memcpy(&bytes[at], &address, sizeof address);
  });
}

void Relocation::apply_to_regions() const {
  // Each byte once: our address may well be one of the application's too.
  std::map<uint32_t, RangeSet> holding;
  for (const View& view : capture_.views)
    if (view.holds_addresses && view.region && !addressed_.empty())
      holding[*view.region].add(view.range);
  for (const auto& entry : holding)
    regions_[entry.first].edit(entry.second, false,
                               [&](Range, std::span<uint8_t> bytes, ByteView) { apply(bytes); });
}

void Relocation::apply(Shader& shader) const {
  if (shader.interface.pushes_addresses) apply(shader.push_constants);
  for (auto& [id, value] : shader.state.specialization) apply(value);
}

void Relocation::undo(RegionMemory& region) const {
  if (addressed_.empty()) return;
  RangeSet around;
  for (const Range& range : region.suspects().aligned(8))
    around.add({std::max<uint64_t>(range.begin, 8) - 8, range.end + 8});
  region.edit(around, true, [&](Range, std::span<uint8_t> actual, ByteView expected) {
    theirs_.scan(expected, [&](uint64_t at, AddressMap::Place place) {
      if (bits_of(actual.subspan(at, 8)) == ours(place)) std::memcpy(&actual[at], &expected[at], 8);
    });
  });
}

std::vector<AddressGuard::Window> Relocation::windows(bool with_shadows) const {
  std::vector<AddressGuard::Window> all;
  std::vector<bool> has_window(regions_.size());
  for (const View* view : addressed_) has_window[*view->region] = true;
  // A tensor's decode function is given addresses in buffers that are only bound.
  for (size_t i = 0; i < regions_.size(); ++i) {
    RegionMemory& region = regions_[i];
    if (capture_.regions[i].image) continue;
    all.push_back(
        {region.work().buffer().address() + region.lead(), region.size_bytes(),
         with_shadows && has_window[i] ? region.shadow().buffer().address() + region.lead() : 0});
  }
  return all;
}

}  // namespace vkr
