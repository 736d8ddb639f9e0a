// Maps device addresses to buffers, and finds such addresses in arbitrary data.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "common/base/bytes.h"
#include "common/base/range_set.h"

namespace vkr {

// The address ranges of a set of buffers. The caller identifies each buffer by a number.
class AddressMap {
 public:
  struct Place {
    size_t buffer = 0;
    uint64_t offset = 0;
  };

  void add(size_t buffer, uint64_t address, uint64_t size_bytes);
  // Returns the buffer that contains the address. The address just past a buffer's end belongs to
  // it too, unless another buffer starts there.
  std::optional<Place> find(uint64_t address) const;
  // Looks at every 64-bit value that is aligned to four bytes. For each that find() knows, it calls
  // `found` with the value's offset in `bytes` and the place that it points to. Data may have such
  // a value too.
  void scan(ByteView bytes, const std::function<void(uint64_t, Place)>& found) const;

 private:
  struct Entry {
    size_t buffer;
    uint64_t address;
  };

  // The buffers, by the address just past their end. A buffer that lies within another is left out.
  std::map<uint64_t, Entry> entries_;
  // The smallest range that contains every buffer, which rules most values out quickly.
  Range all_{UINT64_MAX, 0};
};

}  // namespace vkr
