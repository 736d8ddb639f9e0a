#include "replay/find/real_reads.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/application/captures/accesses.h"
#include "replay/find/verdicts.h"
#include "replay/instrument/findings.h"
#include "replay/source/fit.h"
#include "replay/spirv/analysis/analysis.h"
#include "replay/worker/footprint.h"
#include "replay/worker/inputs/input_plan.h"
#include "replay/worker/poison.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

// Overwrites the bytes with each poison in turn. The last answer says whether the output changed.
struct PoisonBytes {
  CaptureFolder folder;
  Coverage bytes;
  ReplayOptions replay;

  void run(const process::Report<bool>& report) const {
    const Shader shader = captured_shader(folder);
    Replayer replayer(folder, replay, {&shader});
    const Program program = replayer.build(shader);
    replayer.mark_written(bytes);
    Coverage unchanged = bytes;
    for (size_t i = 0; i < bytes.size(); ++i)
      if (!bytes[i].empty() && !program.writable[i].empty())
        unchanged[i] = bytes[i] - replayer.regions()[i].changed().aligned(4);
    // Returns a hash of the memory that one run leaves. Poison that stays where it was is no
    // result, even if the shader has loaded a struct around it and stored that again.
    const auto output = [&](const Coverage& poisoned, Poison poison) {
      replayer.run_once(
          program, program.writable, [&] { apply_poison(replayer, poisoned, poison); },
          [&] { remove_poison(replayer, poisoned & unchanged & program.writable, poison); });
      std::string hashes;
      for (const RegionMemory& region : replayer.regions())
        hashes += region.deviation().fingerprint + ",";
      return hashes;
    };
    const Coverage none(bytes.size());
    const std::string plain = output(none, {});
    if (plain != output(none, {})) throw Error::could_not("its output changes from run to run");
    // A large value in a loop count could hang the GPU.
    const Coverage plain_data = bytes - find_steering_bytes(replayer, shader);
    // This answer stands if a poison crashes the shader.
    report(true);
    if (plain != output(bytes, std::nullopt)) return;
    for (const uint8_t poison : kPoisons)
      if (plain != output(poison == 0 ? bytes : plain_data, poison)) return;
    report(false);
  }
};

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

struct FindReadingLine {
  CaptureFolder folder;
  Coverage bytes;
  ReplayOptions replay;

  SourcePlace run() const {
    const Shader shader = captured_shader(folder);
    const Analysis analysis(shader);
    if (!analysis.flow.has_lines()) return {};
    std::vector<size_t> loads = loads_of_bindings(analysis);
    if (loads.empty()) return {};
    Replayer replayer(folder, replay, {&shader});
    const Program program = replayer.build(shader);
    const auto reads_bytes = [&](const std::set<size_t>& places) {
      return !is_empty(bytes &
                       find_shadowed_bytes(replayer, program, Shadowed::kLoads, {}, bytes, places));
    };
    const auto line = [&](size_t place) { return analysis.flow.line_at(place); };
    // Loads that cannot be tracked are named by the first.
    if (line(loads.front()) != line(loads.back()) && reads_bytes({loads.begin(), loads.end()}))
      while (loads.size() > 1) {
        const auto middle = loads.begin() + static_cast<ptrdiff_t>(loads.size() / 2);
        if (reads_bytes({loads.begin(), middle}))
          loads.erase(middle, loads.end());
        else
          loads.erase(loads.begin(), middle);
      }
    return source_place(line(loads.front()));
  }

  // The places of the instructions that read a binding which has some of the bytes.
  std::vector<size_t> loads_of_bindings(const Analysis& analysis) const {
    std::set<uint32_t> variables;
    for (const View& view : folder.capture().views)
      if (const spirv::Resource* resource = analysis.shader.interface.find(view.set, view.binding);
          resource != nullptr && view.region &&
          !(bytes[*view.region] & RangeSet(view.range)).empty())
        variables.insert(resource->variables.begin(), resource->variables.end());
    const spirv::Usage usage = spirv::find_usage(analysis.module, analysis.entry_function());
    std::vector<size_t> places;
    for (const size_t place : analysis.reachable_places()) {
      const spirv::Instruction& one = analysis.at(place);
      const bool reads =
          (spirv::is_load(one.op()) && !spirv::derives_access(analysis.module, one)) ||
          spirv::is_atomic_update(one.op()) || one.op() == spv::OpImageRead;
      if (reads && usage.roots.contains(one[3]) && variables.contains(usage.roots.at(one[3])))
        places.push_back(place);
    }
    return places;
  }
};

// Loads from images, through device addresses and from uniform buffers cannot be tracked. A small
// uniform buffer counts as read.
bool is_found_by_effect(const Capture& capture, size_t region) {
  constexpr uint64_t kSmallUniformBytes = 1024;
  return capture.regions[region].image || std::ranges::any_of(capture.views, [&](const View& view) {
           return view.region == region && !is_writable_descriptor(view.type) &&
                  view.range.size() > kSmallUniformBytes;
         });
}

}  // namespace

Coverage real_reads(const CaptureFolder& folder, const Coverage& suspected,
                    const ReplayOptions& replay) {
  Coverage tracked(suspected.size());
  Coverage untracked(suspected.size());
  const bool follows_addresses = captured_shader(folder).interface.follows_device_addresses;
  for (size_t i = 0; i < suspected.size(); ++i)
    (follows_addresses || is_found_by_effect(folder.capture(), i) ? untracked : tracked)[i] =
        suspected[i];
  if (!is_empty(tracked)) {
    Coverage read = process::ask(replay.isolation, FindExactReads{folder, tracked, replay});
    if (!is_empty(read)) return read;
  }
  return !is_empty(untracked) && output_depends_on(folder, untracked, replay)
             ? untracked
             : Coverage(suspected.size());
}

bool output_depends_on(const CaptureFolder& folder, const Coverage& suspected,
                       ReplayOptions replay) {
  // A poisoned address could make a GPU fault.
  if (captured_shader(folder).interface.follows_device_addresses)
    replay.isolation.driver = reference_driver("");
  const auto [answers, failure] =
      process::try_to_ask(replay.isolation, PoisonBytes{folder, suspected, replay});
  if (answers.empty())
    throw Error::could_not("it is not known what {} reads: {}", display_name(folder.capture()),
                           failure.value().message);
  return answers.back();
}

SourcePlace find_reading_line(const CaptureFolder& folder, const Coverage& read,
                              const ReplayOptions& replay) {
  const auto [answers, failure] =
      process::try_to_ask(replay.isolation, FindReadingLine{folder, read, replay});
  return failure ? SourcePlace() : answers.back();
}

}  // namespace vkr
