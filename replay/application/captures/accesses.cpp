#include "replay/application/captures/accesses.h"

#include "replay/application/captures/trim_heaps.h"
#include "replay/process/progress.h"
#include "replay/source/fit.h"
#include "replay/worker/footprint.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/protocol/overlap.h"
#include "replay/worker/reads.h"

namespace vkr {
namespace {

struct MeasureAccesses {
  CaptureFolder folder;
  ReplayOptions replay;
  Path scratch;  // If it is given, heaps first lose their unused descriptors, on the disk too.

  Accesses run() const {
    const CaptureFolder trimmed = !scratch.empty() && trim_heaps(folder, replay, scratch)
                                      ? CaptureFolder(folder.path())
                                      : folder;
    const Shader captured = captured_shader(trimmed);
    Replayer replayer(trimmed, replay, {&captured});
    Accesses found = measure_accesses(replayer, build_for_reads(replayer, captured));
    constexpr size_t kMaxAccessRanges = 1 << 14;
    for (Coverage* coverage : {&found.read, &found.written})
      for (RangeSet& bytes : *coverage) bytes = bytes.coarsened(kMaxAccessRanges);
    return found;
  }
};

Measured<Accesses> ask_for_accesses(const MeasureAccesses& request) {
  const auto [answers, failure] = process::try_to_ask(request.replay.isolation, request);
  return failure ? Measured<Accesses>(NotMeasured{failure->message}) : answers.back();
}

}  // namespace

Accesses bound_accesses(const CaptureFolder& folder) {
  const Shader shader = captured_shader(folder);
  return {accessible_bytes(folder.capture(), shader, &spirv::Access::read),
          accessible_bytes(folder.capture(), shader, &spirv::Access::written)};
}

Accesses measure_accesses(Replayer& replayer, const Program& program) {
  if (!replayer.replay_device().executes()) return {program.readable, program.writable};
  const Footprint footprint = find_footprint(replayer, program);
  const Reads reads = find_reads(replayer, program);
  Accesses found{reads.seen | reads.unseen, footprint.written};
  // Where a shader stores may depend on the order of its invocations, so the application's run
  // counts too.
  for (size_t i = 0; i < found.written.size(); ++i)
    if (!program.writable[i].empty())
      found.written[i] = found.written[i] | (replayer.regions()[i].changed() & program.writable[i]);
  return found;
}

Coverage exact_reads(Replayer& replayer, const Program& program, const Coverage& read,
                     const Coverage& regions) {
  if (program.shader.interface.follows_device_addresses) return read;
  Shader untracked = program.shader;
  for (spirv::Resource& resource : untracked.interface.resources)
    resource.access.read = resource.access.read && !can_shadow(resource);
  Coverage exact = find_shadowed_bytes(replayer, program, Shadowed::kLoads, {}, regions) |
                   accessible_bytes(replayer.capture(), untracked, &spirv::Access::read);
  for (size_t i = 0; i < exact.size(); ++i)
    exact[i] = regions[i].empty() ? read[i] : read[i] & exact[i];
  return exact;
}

Measured<Accesses> try_to_measure(const CaptureFolder& folder, const ReplayOptions& replay) {
  return ask_for_accesses({folder, replay});
}

std::vector<Accesses> measure_each(std::vector<CaptureFolder>& folders,
                                   const ReplayOptions& replay) {
  std::vector<Accesses> all(folders.size());
  process::run_overlapping(
      folders.size(), [&](size_t i) -> const Capture& { return folders[i].capture(); },
      [&](size_t i) {
        process::progress(strf("finding what dispatch {} of {} touches", i + 1, folders.size()));
        const ScratchFolder scratch(folders[i].path().parent_path());
        const Measured<Accesses> found = ask_for_accesses({folders[i], replay, scratch.path()});
        if (!found)
          throw Error::could_not("{} cannot be replayed: {}", display_name(folders[i].capture()),
                                 found.why_not);
        all[i] = *found;
        folders[i] = CaptureFolder(folders[i].path());
      });
  return all;
}

}  // namespace vkr
