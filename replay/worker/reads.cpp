#include "replay/worker/reads.h"

#include "common/base/parallel.h"
#include "replay/instrument/read_marks.h"
#include "replay/worker/footprint.h"
#include "replay/worker/instrumented_run.h"
#include "replay/worker/pass_list.h"

namespace vkr {

namespace {

// What a pass has written is no input to those after it.
Reads reads_of_passes(Replayer& replayer, PassList& passes, uint64_t min_bytes) {
  Coverage written(replayer.regions().size());
  Reads all{written, written};
  for (size_t i = 0; i < passes.size(); ++i) {
    all.seen = all.seen | (passes.read_before(i) - written);
    written = written | passes.written_before(i);
    const Reads one = find_reads(passes.replayer(i), passes.program(i), min_bytes);
    const Coverage own = find_footprint(passes.replayer(i), passes.program(i)).written;
    // A pass may read scratch memory after writing it, and the order of the two is not known.
    const Coverage own_scratch = own & replayer.capture().scratch;
    all.seen = all.seen | (one.seen - written - own_scratch);
    all.unseen = all.unseen | ((one.unseen | (one.seen & own_scratch)) - written);
    written = written | own;
  }
  return all;
}

}  // namespace

Reads find_reads(Replayer& replayer, const Program& program, uint64_t min_bytes) {
  if (program.passes) return reads_of_passes(replayer, *program.passes, min_bytes);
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

Program build_for_reads(Replayer& replayer, const Shader& shader) {
  std::optional<Program> program;
  parallel_for(can_precompile(replayer, shader) ? 2 : 1, [&](size_t i) {
    if (i == 0) program.emplace(replayer.build(shader));
    try {
      if (i == 1) {
        const Analysis analysis(shader);
        const InstrumentedRun discarded(replayer,
                                        ReadMarks(analysis, replayer.capture()).instrument());
      }
    } catch (const Error&) {
      // find_reads() reports the error.
    }
  });
  return std::move(*program);
}

}  // namespace vkr
