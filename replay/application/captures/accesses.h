// Finds the bytes that a captured dispatch really reads and writes.
#pragma once

#include "replay/model/fields.h"
#include "replay/worker/replayer.h"

namespace vkr {

struct Accesses {
  // Within a page of 4 KiB, the bytes between two reads count too. So does every readable byte of
  // a binding whose reads cannot be tracked.
  Coverage read;
  Coverage written;
};

// All that the shader's bindings allow. This needs no device.
Accesses bound_accesses(const CaptureFolder& folder);

// In a worker: replays the program with instrumentation.
Accesses measure_accesses(Replayer& replayer, const Program& program);

// Returns `read` without the bytes that only lie between reads, as far as that can be told. It
// looks only at the regions in which `regions` has bytes.
Coverage exact_reads(Replayer& replayer, const Program& program, const Coverage& read,
                     const Coverage& regions);

Measured<Accesses> try_to_measure(const CaptureFolder& folder, const ReplayOptions& replay);

// Measures each capture in a worker. Heaps lose their unused descriptors first, and the
// folders are then opened again. Throws if a capture cannot be replayed.
std::vector<Accesses> measure_each(std::vector<CaptureFolder>& folders,
                                   const ReplayOptions& replay);

}  // namespace vkr
