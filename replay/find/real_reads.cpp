#include "replay/find/real_reads.h"

#include "common/os/signals.h"
#include "replay/application/captures/accesses.h"
#include "replay/find/verdicts.h"
#include "replay/source/fit.h"
#include "replay/worker/poison.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

// Returns a hash of the memory that one run leaves, apart from `bytes`.
std::string output_outside(Replayer& replayer, const Program& program, const Coverage& bytes,
                           const std::function<void()>& before) {
  replayer.mark_written(bytes);
  replayer.run_once(program, program.writable, before, [&] {
    for (size_t i = 0; i < bytes.size(); ++i)
      if (!bytes[i].empty() && !program.writable[i].empty())
        replayer.regions()[i].edit(bytes[i], true,
                                   [](Range, std::span<uint8_t> actual, ByteView expected) {
                                     copy_bytes(expected, actual.data());
                                   });
  });
  std::string hashes;
  for (const RegionMemory& region : replayer.regions())
    hashes += region.deviation().fingerprint + ",";
  return hashes;
}

// Overwrites the bytes with each poison in turn. The last answer says whether the output changed.
struct PoisonBytes {
  CaptureFolder folder;
  Coverage bytes;
  ReplayOptions replay;

  void run(const process::Report<bool>& report) const {
    const Shader shader = captured_shader(folder);
    Replayer replayer(folder, replay, {&shader});
    const Program program = replayer.build(shader);
    const std::string plain = output_outside(replayer, program, bytes, {});
    if (plain != output_outside(replayer, program, bytes, {}))
      throw Error::could_not("its output changes from run to run");
    // This answer stands if a poison crashes the shader.
    report(true);
    std::vector<Poison> poisons{std::nullopt};
    poisons.insert(poisons.end(), std::begin(kPoisons), std::end(kPoisons));
    for (const Poison& poison : poisons)
      if (plain !=
          output_outside(replayer, program, bytes, [&] { apply_poison(replayer, bytes, poison); }))
        return;
    report(false);
  }
};

bool output_depends_on(const CaptureFolder& folder, const Coverage& bytes,
                       const ReplayOptions& replay) {
  const auto [answers, failure] =
      process::try_to_ask(replay.isolation, PoisonBytes{folder, bytes, replay});
  if (answers.empty())
    throw Error::could_not("it is not known what {} reads: {}", display_name(folder.capture()),
                           failure.value().message);
  return answers.back();
}

struct FindExactReads {
  CaptureFolder folder;
  Coverage among;
  ReplayOptions replay;

  Coverage run() const {
    const Shader shader = captured_shader(folder);
    Replayer replayer(folder, replay, {&shader});
    return exact_reads(replayer, replayer.build(shader), among, among);
  }
};

}  // namespace

// Loads from images and through device addresses cannot be tracked, so they are found by their
// effect.
Coverage real_reads(const CaptureFolder& folder, const Coverage& suspected, ReplayOptions replay) {
  const Shader shader = captured_shader(folder);
  Coverage tracked(suspected.size());
  Coverage untracked(suspected.size());
  const bool follows_addresses = shader.interface.follows_device_addresses;
  for (size_t i = 0; i < suspected.size(); ++i)
    (follows_addresses || folder.capture().regions[i].image ? untracked : tracked)[i] =
        suspected[i];
  if (!is_empty(tracked)) {
    Coverage read = process::ask(replay.isolation, FindExactReads{folder, tracked, replay});
    if (!is_empty(read)) return read;
  }
  // A poisoned address could make a GPU fault.
  if (follows_addresses) replay.isolation.driver = reference_driver("");
  return !is_empty(untracked) && output_depends_on(folder, untracked, replay)
             ? untracked
             : Coverage(suspected.size());
}

}  // namespace vkr
