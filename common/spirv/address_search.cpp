#include "common/spirv/address_search.h"

#include <utility>

namespace vkr::spirv {

AddressSearch::AddressSearch(const AddressLayout& layout, const AddressMap& buffers, Memory memory,
                             std::set<size_t> passed_on)
    : layout_(layout),
      buffers_(buffers),
      memory_(std::move(memory)),
      passed_on_(std::move(passed_on)) {}

void AddressSearch::add(const AddressRoot& root, const MemorySpan& span) {
  for (size_t node = 0; node < layout_.nodes.size(); ++node)
    if (layout_.nodes[node].root == root) reach({node, span, span.range.begin});
}

void AddressSearch::add_constants(const AddressRoot& root, ByteView bytes) {
  add(root, {kFirstConstants + constants_.size(), {0, bytes.size()}});
  constants_.push_back(bytes);
}

void AddressSearch::add_constants(ByteView push_constants, const Specialization& specialization) {
  add_constants(AddressRoot(), push_constants);
  for (const auto& [id, value] : specialization)
    add_constants(AddressRoot{AddressRoot::kSpecConstant, 0, id}, value);
}

void AddressSearch::reach(const Base& base) {
  if (layout_.nodes[base.node].loads.empty()) return;
  uint64_t& end = bases_[base.span.memory][base.node][base.offset];
  if (end >= base.span.range.end) return;
  end = base.span.range.end;
  queue_.push_back(base);
}

std::optional<uint64_t> AddressSearch::read(size_t memory, uint64_t offset) {
  const auto has_it = [&] {
    return offset >= piece_.first && offset + 8 <= piece_.first + piece_.second.size();
  };
  if (std::exchange(piece_memory_, memory) != memory || !has_it())
    piece_ = memory >= kFirstConstants
                 ? std::pair(uint64_t{0}, constants_[memory - kFirstConstants])
                 : memory_.read(memory, offset);
  if (!has_it()) return std::nullopt;
  return bits_of(piece_.second.subspan(offset - piece_.first, 8));
}

void AddressSearch::search(const Base& base, size_t load) {
  const size_t node = layout_.nodes[base.node].loads[load].node;
  const Offsets& offsets = layout_.nodes[base.node].loads[load].offsets;
  const bool is_address = layout_.nodes[node].is_address;
  if (!is_address && (!layout_.nodes[node].is_passed_on || passed_on_.empty())) return;
  const size_t memory = base.span.memory;
  Range range = base.span.range;
  if (offsets.period != 0 || (!offsets.is_exact() && offsets.dimensions[0].count == 0)) {
    const uint64_t step = offsets.period != 0 ? offsets.period : offsets.dimensions[0].stride;
    const uint64_t start = offsets.period != 0 ? range.begin : base.offset + offsets.first;
    uint64_t& from =
        searched_from_
            .try_emplace({base.node, load, memory, range.end, base.offset % step}, range.end)
            .first->second;
    if (start >= from) return;
    range.end = std::exchange(from, start);
  }
  offsets.for_each(base.offset, range, [&](uint64_t at) {
    const auto value =
        at % 4 == 0 && at + 8 <= base.span.range.end ? read(memory, at) : std::nullopt;
    const auto target = value ? buffers_.find(*value) : std::nullopt;
    if (!target || (!is_address && !passed_on_.contains(target->buffer))) return true;
    if (places_.emplace(memory, at).second) found_.push_back({memory, at, *value, *target});
    first_places_.try_emplace(node, memory, at);
    if (memory_.span_of) {
      const MemorySpan span = memory_.span_of(target->buffer);
      reach({node, span, span.range.begin + target->offset});
    }
    return true;
  });
}

// An array's length is often not known, so it seems to cover all that follows it in its buffer.
// Bytes therefore most likely belong to a member at a fixed offset, or else to the array that
// starts nearest before them.
void AddressSearch::judge(FoundAddress& found) const {
  constexpr uint64_t kFixed = UINT64_MAX;
  uint64_t address_rank = 0;
  uint64_t data_rank = 0;
  for (const auto& [node, bases] : bases_.at(found.memory))
    for (const AddressLayout::Load& load : layout_.nodes[node].loads) {
      const Offsets& offsets = load.offsets;
      const auto rank_within = [&, &all = bases](uint64_t size_bytes) -> uint64_t {
        const Range bytes{found.offset, found.offset + size_bytes};
        auto base = all.lower_bound(bytes.end - offsets.first);
        if (base != all.begin()) --base;
        if (found.offset >= base->second ||
            offsets.for_each(base->first, bytes, [](uint64_t) { return false; }))
          return 0;
        if (offsets.period != 0) return 1;
        return offsets.is_exact() ? kFixed : 2 + (base->first + offsets.first) / 8;
      };
      if (layout_.nodes[load.node].is_address)
        address_rank = std::max(address_rank, rank_within(1));
      if (layout_.nodes[load.node].is_data) data_rank = std::max(data_rank, rank_within(8));
    }
  found.is_doubtful = data_rank == kFixed || (data_rank != 0 && address_rank != kFixed);
  found.is_address = address_rank >= data_rank;
}

std::vector<FoundAddress> AddressSearch::finish() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const Base base = queue_.front();
    const size_t first = found_.size();
    for (size_t load = 0; load < layout_.nodes[base.node].loads.size(); ++load) search(base, load);
    std::ranges::sort(std::span(found_).subspan(first), {}, &FoundAddress::offset);
  }
  std::set<std::pair<size_t, uint64_t>> in_sums_of_two;
  for (const auto& [node, place] : first_places_)
    for (const size_t other : layout_.nodes[node].added_to)
      if (const auto term = first_places_.find(other); term != first_places_.end())
        in_sums_of_two.insert({place, term->second});
  for (FoundAddress& found : found_) {
    judge(found);
    found.is_doubtful = found.is_doubtful || in_sums_of_two.contains({found.memory, found.offset});
  }
  // Of two values that overlap, only one can be an address.
  for (FoundAddress& found : found_)
    if (places_.contains({found.memory, found.offset - 4}))
      found = {found.memory, found.offset, found.value, found.target, true, false};
  return std::move(found_);
}

}  // namespace vkr::spirv
