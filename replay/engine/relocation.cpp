#include "replay/engine/relocation.h"

#include <algorithm>

namespace vkr {

Relocation::Relocation(const Capture& capture, std::deque<RegionMemory>& regions)
    : capture_(capture), regions_(regions) {
  for (const View& view : capture.views) {
    if (view.set != kAddressedSet) continue;
    application_addresses_.add(addressed_.size(), view.address, view.range.size());
    addressed_.push_back(&view);
  }
}

uint64_t Relocation::replay_address(AddressMap::Place place) const {
  const View& view = *addressed_[place.buffer];
  const RegionMemory& region = regions_[*view.region];
  return region.work().buffer().address() + region.start_offset() + view.range.begin + place.offset;
}

void Relocation::apply(std::span<uint8_t> bytes) const {
  application_addresses_.scan(bytes, [&](uint64_t at, AddressMap::Place place) {
    const uint64_t address = replay_address(place);
    std::memcpy(&bytes[at], &address, sizeof address);
  });
}

void Relocation::apply_to_regions() const {
  // Overlapping views are merged so that each byte is relocated only once. A replay address may
  // also be a valid application address, and would otherwise be translated again.
  std::map<uint32_t, RangeSet> ranges_with_addresses;
  for (const View& view : capture_.views)
    if (view.holds_addresses && view.region && !addressed_.empty())
      ranges_with_addresses[*view.region].add(view.range);
  for (const auto& entry : ranges_with_addresses)
    regions_[entry.first].edit(entry.second, false,
                               [&](Range, std::span<uint8_t> bytes, ByteView) { apply(bytes); });
}

void Relocation::apply(Shader& shader) const {
  if (shader.interface.pushes_addresses) apply(shader.push_constants);
  for (auto& [id, value] : shader.state.specialization) apply(value);
}

void Relocation::undo(RegionMemory& region) const {
  if (addressed_.empty()) return;
  RangeSet widened;
  for (const Range& range : region.possibly_differing_bytes().aligned(8))
    widened.add({std::max<uint64_t>(range.begin, 8) - 8, range.end + 8});
  region.edit(widened, true, [&](Range, std::span<uint8_t> actual, ByteView expected) {
    application_addresses_.scan(expected, [&](uint64_t at, AddressMap::Place place) {
      if (bits_of(actual.subspan(at, 8)) == replay_address(place))
        std::memcpy(&actual[at], &expected[at], 8);
    });
  });
}

std::vector<AddressGuard::Window> Relocation::windows(bool with_shadows) const {
  std::vector<AddressGuard::Window> all;
  std::vector<bool> has_window(regions_.size());
  for (const View* view : addressed_) has_window[*view->region] = true;
  // Buffers that are only bound through descriptors get a window too, because a tensor's decode
  // function receives addresses within them.
  for (size_t i = 0; i < regions_.size(); ++i) {
    RegionMemory& region = regions_[i];
    if (capture_.regions[i].image) continue;
    all.push_back({region.work().buffer().address() + region.start_offset(), region.size_bytes(),
                   with_shadows && has_window[i]
                       ? region.shadow().buffer().address() + region.start_offset()
                       : 0});
  }
  return all;
}

}  // namespace vkr
