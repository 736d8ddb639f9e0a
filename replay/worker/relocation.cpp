#include "replay/worker/relocation.h"

#include <algorithm>

namespace vkr {

uint64_t Relocation::replay_address(AddressMap::Place place) const {
  const View& view = *captured_.buffers()[place.buffer];
  const RegionMemory& region = regions_[*view.region];
  return region.work().buffer().address() + region.start_offset() + view.range.begin + place.offset;
}

void Relocation::relocate(std::span<uint8_t> bytes, const std::vector<uint64_t>& offsets) const {
  for (const uint64_t at : offsets)
    if (const auto place = captured_.map().find(bits_of(bytes.subspan(at, 8)))) {
      const uint64_t address = replay_address(*place);
      std::memcpy(&bytes[at], &address, sizeof address);
    }
}

void Relocation::apply(size_t region, uint64_t offset, std::span<uint8_t> bytes) const {
  relocate(bytes, captured_.in_memory(region, offset, bytes));
}

void Relocation::apply_to_regions() const {
  constexpr size_t kMaxRanges = 256;
  for (size_t i = 0; i < regions_.size(); ++i)
    // A long range is edited in pieces, which split no address that is aligned as its start is.
    for (const uint64_t alignment : {0, 4}) {
      RangeSet ranges;
      for (const Range& range : captured_.bytes_of(i))
        if (range.begin % 8 == alignment) ranges.add(range);
      if (!ranges.empty())
        regions_[i].edit(
            ranges.coarsened(kMaxRanges), false,
            [&](Range piece, std::span<uint8_t> bytes, ByteView) { apply(i, piece.begin, bytes); });
    }
}

void Relocation::apply(const Shader& shader, const spirv::AddressRoot& root,
                       std::span<uint8_t> bytes) const {
  relocate(bytes, captured_.in_constants(shader, root, bytes));
}

void Relocation::apply(Shader& shader) const {
  apply(shader, {}, shader.push_constants);
  for (auto& [id, value] : shader.state.specialization)
    apply(shader, {spirv::AddressRoot::kSpecConstant, 0, id}, value);
}

void Relocation::undo(RegionMemory& region) const {
  if (captured_.buffers().empty()) return;
  RangeSet widened;
  for (const Range& range : region.possibly_differing_bytes().aligned(8))
    widened.add({std::max<uint64_t>(range.begin, 8) - 8, range.end + 8});
  region.edit(widened, true, [&](Range, std::span<uint8_t> actual, ByteView expected) {
    captured_.map().scan(expected, [&](uint64_t at, AddressMap::Place place) {
      if (bits_of(actual.subspan(at, 8)) == replay_address(place))
        std::memcpy(&actual[at], &expected[at], 8);
    });
  });
}

std::vector<AddressGuard::Window> Relocation::windows(bool with_shadows) const {
  std::vector<AddressGuard::Window> all;
  std::vector<bool> has_window(regions_.size());
  for (const View* view : captured_.buffers()) has_window[*view->region] = true;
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
