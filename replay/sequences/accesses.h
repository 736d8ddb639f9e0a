// Finds the bytes that a captured dispatch really reads and writes.
#pragma once

#include "replay/engine/replayer.h"
#include "replay/results/fields.h"

namespace vkr {

struct Accesses {
  // Within a page of 4 KiB, the bytes between two reads count too. So does every readable byte of
  // a binding whose reads cannot be tracked.
  Coverage read;
  Coverage written;

  void fields(Fields& f);
};

// All that the shader's bindings allow. This needs no device.
Accesses bound_accesses(const CaptureFolder& folder);

// In a child process: replays the program with instrumentation.
Accesses measure_accesses(Replayer& replayer, const Program& program);

// Returns `read` without the bytes that only lie between reads, as far as that can be told. It
// looks only at the regions in which `regions` has bytes.
Coverage exact_reads(Replayer& replayer, const Program& program, const Coverage& read,
                     const Coverage& regions);

// Measures `count` captures in a child process, which gets each from `open`.
std::vector<Measured<Accesses>> try_to_measure(size_t count, const ReplayOptions& replay,
                                               const std::function<CaptureFolder(size_t)>& open);

// Measures each capture in a child process. Heaps lose their unused descriptors first, and the
// folders are then opened again. Throws if a capture cannot be replayed.
std::vector<Accesses> measure_each(std::vector<CaptureFolder>& folders,
                                   const ReplayOptions& replay);

}  // namespace vkr
