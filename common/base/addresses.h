// Device addresses among other data.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "common/base/bytes.h"
#include "common/base/range_set.h"

namespace vkr {

// The addresses of some buffers, each known by a number.
class AddressMap {
 public:
  struct Place {
    size_t buffer = 0;
    uint64_t offset = 0;
  };

  void add(size_t buffer, uint64_t address, uint64_t size_bytes);
  // The address just past a buffer's end is its too, unless another starts there.
  std::optional<Place> find(uint64_t address) const;
  // Calls `found` with the offset of each 64-bit value, aligned to four bytes, that find() knows.
  void scan(ByteView bytes, const std::function<void(uint64_t, Place)>& found) const;

 private:
  struct Entry {
    size_t buffer;
    uint64_t address;
  };

  // By the address past the end. A buffer that lies within another is left out.
  std::map<uint64_t, Entry> entries_;
  Range all_{UINT64_MAX, 0};
};

}  // namespace vkr
