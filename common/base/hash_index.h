// Numbers distinct 64-bit hashes from 0, in the order in which they first come. It takes 13 bytes
// for each, where a standard map takes 40 or more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace vkr {

class HashIndex {
 public:
  // At most `capacity` distinct hashes may be added.
  explicit HashIndex(size_t capacity) : slots_(capacity + capacity / 4 + 1) {
    hashes_.reserve(capacity);
  }

  // Returns the hash's number, which is a new one if the hash is.
  uint32_t add(uint64_t hash) {
    uint32_t& slot = slots_[place_of(hash)];
    if (slot == 0) {
      hashes_.push_back(hash);
      slot = static_cast<uint32_t>(hashes_.size());
    }
    return slot - 1;
  }

  std::optional<uint32_t> find(uint64_t hash) const {
    const uint32_t slot = slots_[place_of(hash)];
    return slot != 0 ? std::optional(slot - 1) : std::nullopt;
  }

 private:
  size_t place_of(uint64_t hash) const {
    size_t place = ((hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 16) % slots_.size();
    while (slots_[place] != 0 && hashes_[slots_[place] - 1] != hash)
      if (++place == slots_.size()) place = 0;
    return place;
  }

  std::vector<uint32_t> slots_;  // A hash's number plus 1, or 0 if the slot is free.
  std::vector<uint64_t> hashes_;
};

}  // namespace vkr
