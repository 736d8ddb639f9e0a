#include "common/format/hit_counts.h"

#include "common/base/text.h"
#include "common/os/mapped_file.h"

namespace vkr {

// The zeros are written, since a store to a hole in a file crashes the process if the disk is full.
void HitCounts::create_file(const Path& file, size_t rules) {
  write_file(file, Bytes(sizeof(Slot) * (4 * rules + 64)));
}

HitCounts::HitCounts(const Path& file)
    : mapped_(os::map_file_for_writing(file)),
      slots_(reinterpret_cast<Slot*>(mapped_.data()), mapped_.size() / sizeof(Slot)) {}

HitCounts::~HitCounts() { os::unmap_file(mapped_); }

HitCounts::Counter& HitCounts::hits(const std::string& shader, size_t index) {
  return counter(strf("{} {}", shader, index));
}

HitCounts::Counter& HitCounts::counter(const std::string& name) {
  const uint64_t key = hash_of(bytes_of(name)) | 1;
  for (size_t step = 0; step < slots_.size(); ++step) {
    Slot& slot = slots_[(key / 2 + step) % slots_.size()];
    if (uint64_t found = 0; slot.key.compare_exchange_strong(found, key) || found == key)
      return slot.count;
  }
  return unstored_;
}

}  // namespace vkr
