#include "replay/worker/inputs/input_addresses.h"

#include <algorithm>

namespace vkr {
namespace {

// An addressed view, and an offset in it.
using AddressedPlace = std::pair<const View*, uint64_t>;

// A block whose start is not known is taken for an array of scalars. If those are not all of one
// type, it says only how the memory is used.
BlockUses without_layout(BlockUses block) {
  MemberUses all{.count = 0};
  std::set<Scalar> types;
  for (const MemberUses& member : block.members) {
    all.uses |= member.uses;
    if (member.scalars.empty()) types.insert(Scalar::kUnknown);
    for (const ScalarUse& scalar : member.scalars) {
      types.insert(scalar.type);
      all.uses |= scalar.uses;
    }
  }
  if (types.size() == 1 && !types.contains(Scalar::kUnknown)) {
    all.stride = scalar_bytes(*types.begin());
    all.scalars = {{0, *types.begin(), all.uses}};
  }
  block.members = {all};
  block.is_offset = true;
  return block;
}

void add_block(std::vector<BlockUses>& blocks, const BlockUses& block) {
  const auto same = std::ranges::find_if(blocks, [&](const BlockUses& other) {
    return other.type == block.type && other.is_offset == block.is_offset;
  });
  if (same == blocks.end()) return blocks.push_back(block);
  same->is_read |= block.is_read;
  same->is_written |= block.is_written;
  for (size_t i = 0; i < block.members.size(); ++i) {
    same->members[i].uses |= block.members[i].uses;
    for (size_t j = 0; j < block.members[i].scalars.size(); ++j) {
      ScalarUse& to = same->members[i].scalars[j];
      const ScalarUse& from = block.members[i].scalars[j];
      to.uses |= from.uses;
      to.is_read |= from.is_read;
      to.compared_with.insert(from.compared_with.begin(), from.compared_with.end());
      to.tested_bits |= from.tested_bits;
      to.bounded_axes |= from.bounded_axes;
    }
  }
}

// Push constants hold the application's addresses here, and buffers those of the replay.
void add_targets(Replayer& replayer, const AddressSource& source,
                 std::set<AddressedPlace>& targets) {
  const std::vector<View>& views = replayer.capture().views;
  const auto add = [&](const Bytes& bytes, bool is_relocated) {
    if (source.offset + 8 > bytes.size()) return;
    const uint64_t address = bits_of(ByteView(bytes).subspan(source.offset, 8));
    for (const View& view : views) {
      if (view.set != kAddressedSet) continue;
      const RegionMemory& region = replayer.regions()[*view.region];
      const uint64_t start =
          is_relocated ? region.work().buffer().address() + region.start_offset() + view.range.begin
                       : view.address;
      if (address - start < view.range.size()) targets.emplace(&view, address - start);
    }
  };
  if (source.is_push_constants) return add(replayer.capture().push_constants, false);
  for (const View& view : views)
    if (view.set == source.set && view.binding == source.binding)
      add(view.region ? read_start_of(replayer, view, source.offset + 8) : view.data,
          view.region.has_value());
}

}  // namespace

Bytes read_start_of(Replayer& replayer, const View& view, uint64_t size_bytes) {
  Bytes all;
  replayer.regions()[*view.region].read(
      RangeSet({view.range.begin, view.range.begin + std::min(size_bytes, view.range.size())}),
      false,
      [&](Range, ByteView bytes, ByteView) { all.insert(all.end(), bytes.begin(), bytes.end()); });
  return all;
}

std::vector<AddressedPart> find_addressed_parts(Replayer& replayer,
                                                const std::vector<BlockUses>& blocks) {
  std::map<AddressedPlace, std::vector<BlockUses>> by_place;
  std::vector<BlockUses> anywhere;
  for (const BlockUses& block : blocks) {
    if (block.set != kAddressedSet) continue;
    std::set<AddressedPlace> targets;
    for (const AddressSource& source : block.addresses) add_targets(replayer, source, targets);
    for (const AddressedPlace& target : targets)
      add_block(by_place[target], block.is_offset ? without_layout(block) : block);
    // An address that leads to no buffer is not followed in this dispatch, unless it is added to.
    if (block.addresses.empty() || (targets.empty() && block.is_offset))
      add_block(anywhere, without_layout(block));
  }
  for (const View& view : replayer.capture().views)
    if (view.set == kAddressedSet && !anywhere.empty()) by_place[{&view, 0}];
  std::vector<AddressedPart> parts;
  for (auto& [place, own] : by_place) {
    for (const BlockUses& block : anywhere) add_block(own, block);
    parts.push_back({*place.first, std::move(own)});
    parts.back().view.range.begin += place.second;
  }
  return parts;
}

}  // namespace vkr
