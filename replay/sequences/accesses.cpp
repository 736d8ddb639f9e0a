#include "replay/sequences/accesses.h"

#include "replay/engine/footprint.h"
#include "replay/engine/reads.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/trim_heaps.h"
#include "replay/process/progress.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// Each region becomes a list of the begins and ends of its ranges.
void coverage_key(Fields& f, const char* name, Coverage& coverage) {
  constexpr size_t kMaxSentRanges = 1 << 14;
  std::vector<std::vector<uint64_t>> lists;
  for (const RangeSet& bytes : coverage) {
    lists.emplace_back();
    for (const Range& range : bytes.coarsened(kMaxSentRanges))
      lists.back().insert(lists.back().end(), {range.begin, range.end});
  }
  f.key(name, lists);
  coverage.assign(lists.size(), {});
  for (size_t i = 0; i < lists.size(); ++i)
    for (size_t at = 0; at + 1 < lists[i].size(); at += 2)
      coverage[i].add({lists[i][at], lists[i][at + 1]});
}

}  // namespace

void Accesses::fields(Fields& f) {
  coverage_key(f, "read", read);
  coverage_key(f, "written", written);
}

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

std::vector<Measured<Accesses>> try_to_measure(size_t count, const ReplayOptions& replay,
                                               const std::function<CaptureFolder(size_t)>& open) {
  std::vector<Measured<Accesses>> all;
  for (const process::ItemResult& item :
       run_each_on_one_device(replay.isolation, count, [&](size_t i, const process::Send&send) {
         const CaptureFolder folder = open(i);
         const Shader captured = captured_shader(folder);
         Replayer replayer(folder, replay, {&captured});
         send(to_json(measure_accesses(replayer, replayer.build(captured))));
       }))
    all.push_back(item.failure ? Measured<Accesses>(NotMeasured{item.failure->message})
                               : from_child<Accesses>(item.sent));
  return all;
}

std::vector<Accesses> measure_each(std::vector<CaptureFolder>& folders,
                                   const ReplayOptions& replay) {
  const ScratchFolder scratch(folders.at(0).path().parent_path());
  const std::vector<Measured<Accesses>> found =
      try_to_measure(folders.size(), replay, [&](size_t i) {
        process::progress(strf("finding what dispatch {} of {} touches", i + 1, folders.size()));
        return trim_heaps(folders[i], replay, scratch.path()) ? CaptureFolder(folders[i].path())
                                                              : folders[i];
      });
  std::vector<Accesses> all;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i])
      throw Error::could_not("{} cannot be replayed: {}", display_name(folders[i].capture()),
                             found[i].why_not);
    all.push_back(*found[i]);
    folders[i] = CaptureFolder(folders[i].path());
  }
  return all;
}

}  // namespace vkr
