// Makes a failing dispatch smaller while it still fails: first its grid, and then its inputs.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/find.h"
#include "replay/worker/options.h"

namespace vkr {

struct ReduceOptions {
  ReplayOptions replay;   // For the device that fails.
  std::string reference;  // As for `find differs`.
  CheckOptions check;
  double time_limit_s = 120;
};

struct ReducedCapture {
  Reduction reduction;
  Path path;           // If the failure is a difference, its outputs are those of the reference.
  std::string reason;  // What goes wrong in it.
};

// Uniform buffers and device addresses say what to do, so a reduction leaves them as they are.
bool is_kept_whole(const View& view);
uint64_t nonzero_input_bytes(const CaptureFolder& folder, uint32_t region, Range range);

// Works in the folder `scratch`. Throws if the dispatch does not fail.
ReducedCapture reduce_capture(const CaptureFolder& folder, const ReduceOptions& options,
                              const Path& scratch);

// Writes a capture whose outputs are those of the reference.
void write_with_reference_outputs(const CaptureFolder& folder, const ReduceOptions& options,
                                  const Path& destination);

}  // namespace vkr
