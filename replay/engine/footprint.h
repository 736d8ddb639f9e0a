// Finds the bytes that a dispatch stores to, by sending its stores to shadow buffers.
#pragma once

#include "replay/engine/replayer.h"

namespace vkr {

// The bytes that a dispatch stores to, whether or not the stores change their values.
struct Footprint {
  Coverage written;
  bool reads_what_it_writes = false;
  // Why some stores could not be tracked. It is empty if `written` is complete.
  std::string why_incomplete;
  // A region in which the dispatch stores past the end of a bound range, if there is one.
  std::optional<size_t> overrun_region;

  uint64_t size_bytes() const;
  WrittenDigest digest(size_t region) const;
};

Footprint find_footprint(Replayer& replayer, const Program& program);

// The memory that may have to be restored between timed dispatches.
struct MemoryEffects {
  Coverage written;
  Coverage in_place;  // The written bytes that may also be input.

  // Derives the effects from the footprint and the shader's code alone. Checker::effects() narrows
  // `in_place` further by running the shader.
  static MemoryEffects of(const Program& program, const Footprint& footprint);
  void add(const MemoryEffects& other);
};

}  // namespace vkr
