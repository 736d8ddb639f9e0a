// Finds the device addresses in a dispatch's constants and memory, by following an AddressLayout.
#pragma once

#include <deque>
#include <set>

#include "common/base/addresses.h"
#include "common/spirv/address_layout.h"

namespace vkr::spirv {

// Bytes of one memory. The caller identifies each memory by a number.
struct MemorySpan {
  size_t memory = 0;
  Range range;
};

// Eight bytes that the shader may use as an address, and whose value lies in a buffer.
struct FoundAddress {
  size_t memory = 0;
  uint64_t offset = 0;
  uint64_t value = 0;
  AddressMap::Place target;
  // True if the shader may also use the bytes as data. `is_address` is then the likelier of the
  // two.
  bool is_doubtful = false;
  bool is_address = true;
};

class AddressSearch {
 public:
  // Without these, addresses are not followed.
  struct Memory {
    // Where a buffer of the AddressMap lies.
    std::function<MemorySpan(size_t buffer)> span_of;
    // Returns bytes that include the eight at `offset` if they exist, and the offset of the first.
    // They must stay valid until the next call.
    std::function<std::pair<uint64_t, ByteView>(size_t memory, uint64_t offset)> read;
  };

  // The numbers of the memories that add_constants() adds start here.
  static constexpr size_t kFirstConstants = SIZE_MAX / 2;

  // Values that the shader only stores count as addresses if they point into one of `passed_on`.
  AddressSearch(const AddressLayout& layout, const AddressMap& buffers, Memory memory = {},
                std::set<size_t> passed_on = {});

  void add(const AddressRoot& root, const MemorySpan& span);
  void add_constants(const AddressRoot& root, ByteView bytes);
  void add_constants(ByteView push_constants, const Specialization& specialization);
  // Returns the addresses in the order in which they were reached.
  std::vector<FoundAddress> finish();

 private:
  // The value of a node: a root's first byte, or where an address points.
  struct Base {
    size_t node;
    MemorySpan span;
    uint64_t offset;
  };

  void reach(const Base& base);
  void search(const Base& base, size_t load);
  std::optional<uint64_t> read(size_t memory, uint64_t offset);
  void judge(FoundAddress& found) const;

  const AddressLayout& layout_;
  const AddressMap& buffers_;
  Memory memory_;
  std::set<size_t> passed_on_;
  std::vector<ByteView> constants_;
  size_t piece_memory_ = SIZE_MAX;
  std::pair<uint64_t, ByteView> piece_;
  std::deque<Base> queue_;
  // By memory and node, the offset of each base and the end of its span.
  std::map<size_t, std::map<size_t, std::map<uint64_t, uint64_t>>> bases_;
  // Where the search of an array without a length began. Many addresses may point into one array.
  std::map<std::array<uint64_t, 5>, uint64_t> searched_from_;
  std::set<std::pair<size_t, uint64_t>> places_;
  std::vector<FoundAddress> found_;
  std::map<size_t, std::pair<size_t, uint64_t>> first_places_;  // By node.
};

}  // namespace vkr::spirv
