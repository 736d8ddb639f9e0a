#include "common/base/addresses.h"

#include <algorithm>

namespace vkr {

void AddressMap::add(size_t buffer, uint64_t address, uint64_t size_bytes) {
  const uint64_t end = address + size_bytes;
  if (const auto next = entries_.lower_bound(end);
      next != entries_.end() && next->second.address <= address)
    return;
  for (auto inner = entries_.upper_bound(address); inner != entries_.end() && inner->first <= end;)
    inner = inner->second.address >= address ? entries_.erase(inner) : std::next(inner);
  entries_[end] = {buffer, address};
  all_ = {std::min(all_.begin, address), std::max(all_.end, end)};
}

std::optional<AddressMap::Place> AddressMap::find(uint64_t address) const {
  if (address < all_.begin || address > all_.end) return std::nullopt;
  for (const auto entry : {entries_.upper_bound(address), entries_.find(address)})
    if (entry != entries_.end() && entry->second.address <= address)
      return Place{entry->second.buffer, address - entry->second.address};
  return std::nullopt;
}

void AddressMap::scan(ByteView bytes, const std::function<void(uint64_t, Place)>& found) const {
  const Range all = all_;
  for (uint64_t at = 0; at + 8 <= bytes.size(); at += 4) {
    uint64_t value = 0;
    std::memcpy(&value, &bytes[at], 8);
    // Nearly every value is data, and this test is much faster than a call.
    if (value - all.begin > all.size()) continue;
    if (const std::optional<Place> place = find(value)) found(at, *place);
  }
}

}  // namespace vkr
