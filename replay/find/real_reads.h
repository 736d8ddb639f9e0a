// Tells which of some bytes a captured dispatch really reads.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/finding.h"
#include "replay/worker/options.h"

namespace vkr {

// These replay the dispatch in a worker, and throw if the question cannot be decided. `suspected`
// must lie within the Accesses::read of the dispatch.
Coverage real_reads(const CaptureFolder& folder, const Coverage& suspected,
                    const ReplayOptions& replay);
// Whether other contents of the bytes change what the dispatch writes.
bool output_depends_on(const CaptureFolder& folder, const Coverage& suspected,
                       ReplayOptions replay);
// Returns the line of a load that reads some of the bytes, if the shader has lines.
SourcePlace find_reading_line(const CaptureFolder& folder, const Coverage& read,
                              const ReplayOptions& replay);

}  // namespace vkr
