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

std::vector<Accesses> measure_each(std::vector<CaptureFolder>& folders,
                                   const ReplayOptions& replay) {
  const auto on_one_device = [](const std::function<void()>& loop) {
    const DeviceReuse reuse;
    loop();
  };
  const ScratchFolder scratch(folders.at(0).path().parent_path());
  const std::vector<process::ItemResult> items = process::run_each_isolated(
      replay.isolation, folders.size(), on_one_device, [&](size_t i, const process::Send& send) {
        process::progress(strf("finding what dispatch {} of {} touches", i + 1, folders.size()));
        const CaptureFolder folder = trim_heaps(folders[i], replay, scratch.path())
                                         ? CaptureFolder(folders[i].path())
                                         : folders[i];
        const Shader captured = captured_shader(folder);
        Replayer replayer(folder, replay, {&captured});
        send(to_json(measure_accesses(replayer, replayer.build(captured))));
      });
  std::vector<Accesses> all;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].failure)
      throw Error::could_not("{} cannot be replayed: {}", display_name(folders[i].capture()),
                             items[i].failure->message);
    all.push_back(from_child<Accesses>(items[i].sent));
    folders[i] = CaptureFolder(folders[i].path());
  }
  return all;
}

}  // namespace vkr
