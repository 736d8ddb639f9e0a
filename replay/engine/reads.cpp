#include "replay/engine/reads.h"

#include "replay/engine/instrumented_run.h"
#include "replay/instrument/read_marks.h"

namespace vkr {

Reads find_reads(Replayer& replayer, const Program& program, uint64_t min_bytes) {
  const Capture& capture = replayer.capture();
  const Analysis analysis(program.shader);
  ReadMarks marks(analysis, capture);
  Shader untracked = program.shader;
  for (spirv::Resource& resource : untracked.interface.resources)
    if (marks.follows(*program.shader.interface.find(resource.set, resource.binding)))
      resource.access.read = false;
  const Coverage none(capture.regions.size());
  Reads reads{none, accessible_bytes(capture, untracked, &spirv::Access::read)};
  bool worthwhile = false;
  for (size_t i = 0; i < none.size(); ++i)
    worthwhile = worthwhile || (program.readable[i] - reads.unseen[i]).size_bytes() >= min_bytes;
  // A shader that uses device addresses is not instrumented. Its constants already hold the
  // replay's addresses, and building it again would relocate them twice.
  if (!worthwhile || program.shader.interface.follows_device_addresses)
    return {none, program.readable};
  const InstrumentedRun run(replayer, marks.instrument());
  replayer.run_once(run.program(), none);
  reads.seen = marks.read(run.report());
  return reads;
}

}  // namespace vkr
