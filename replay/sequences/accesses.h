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

// Measures each capture in a child process. Heaps lose their unused descriptors first, and the
// folders are then opened again. Throws if a capture cannot be replayed.
std::vector<Accesses> measure_each(std::vector<CaptureFolder>& folders,
                                   const ReplayOptions& replay);

}  // namespace vkr
