#include "common/base/wire.h"

#include "common/base/error.h"

namespace vkr {

void Wire::carry_bytes(void* data, size_t size_bytes) {
  if (!reads_) {
    written_.append(static_cast<const char*>(data), size_bytes);
    return;
  }
  if (size_bytes > unread_.size())
    throw Error::could_not("a message of another process is cut short");
  unread_.remove_prefix(unread_.copy(static_cast<char*>(data), size_bytes));
}

size_t Wire::carry_size(size_t size) {
  carry_bytes(&size, sizeof size);
  return size;
}

void Wire::carry(std::string& text) {
  text.resize(carry_size(text.size()));
  carry_bytes(text.data(), text.size());
}

void Wire::carry(fs::path& path) {
  std::string text = path.string();
  carry(text);
  if (reads_) path = text;
}

void Wire::carry(RangeSet& ranges) {
  std::vector<Range> list = ranges.ranges();
  carry(list);
  if (!reads_) return;
  ranges = {};
  for (const Range& range : list) ranges.add(range);
}

}  // namespace vkr
