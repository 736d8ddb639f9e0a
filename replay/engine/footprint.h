#pragma once

#include "replay/engine/replayer.h"

namespace vkr {

// The bytes that a dispatch stores to, whether or not that changes them.
struct Footprint {
  Coverage written;
  bool reads_what_it_writes = false;
  std::string obstacle;           // If not empty: why some stores could not be watched.
  std::optional<size_t> overrun;  // A region in which it stores past the end of a bound range.

  uint64_t size_bytes() const;
  WrittenDigest digest(size_t region) const;
};

Footprint find_footprint(Replayer& replayer, const Program& program);

// What timing has to undo between dispatches.
struct MemoryEffects {
  Coverage written;
  Coverage in_place;  // Written, and possibly input too.

  // From the footprint and the code alone.
  static MemoryEffects of(const Program& program, const Footprint& footprint);
  void add(const MemoryEffects& other);
};

}  // namespace vkr
