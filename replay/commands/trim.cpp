#include "replay/commands/trim.h"

#include <deque>

#include "common/format/capture_writer.h"
#include "common/format/pack.h"
#include "replay/commands/check.h"
#include "replay/commands/findings.h"
#include "replay/engine/reads.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// A smaller gap saves little, and would fail a variant that only reads a little further.
constexpr uint64_t kLeastGapBytes = 16 << 10;
constexpr uint64_t kPageBytes = 4096;
constexpr size_t kMaxRanges = 1024;

RangeSet without_small_gaps(const RangeSet& bytes, Range within) {
  RangeSet gaps;
  for (const Range& gap : RangeSet(within) - bytes)
    if (gap.size() >= kLeastGapBytes) gaps.add(gap);
  return (RangeSet(within) - gaps).coarsened(kMaxRanges);
}

struct Kept {
  RangeSet before;
  RangeSet after;
};

Kept choose_kept(const Region& region, const RangeSet& read, const RangeSet& written,
                 bool writable) {
  const Range whole{0, region.size_bytes};
  Kept kept;
  if (!written.empty())
    kept.after = without_small_gaps(written, {written.begin()->begin, written.ranges().back().end});
  // What lies between the stores is in `after`, and so must be there before.
  const RangeSet needed = read.aligned(kPageBytes) | (kept.after - written);
  // The filler is no valid texel of every format, but it is of those that can be stored to.
  kept.before = region.image && !writable ? RangeSet(whole) : without_small_gaps(needed, whole);
  return kept;
}

class Trimmer {
 public:
  Trimmer(const CaptureFolder& folder, const ReplayOptions& replay, const TrimOptions& options)
      : folder_(folder),
        replay_(replay),
        options_(options),
        captured_(captured_shader(folder)),
        proved_(folder.capture()) {}

  // The proof is sent before the rest is tried, so that no mishap there can take it away.
  void run(const Path& scratch, const process::Send& send) {
    const std::vector<Kept> kept = prove(send);
    if (kept.empty()) return;
    const bool hashes = options_.hash_outputs;
    if (!try_trimming(scratch, kept, hashes) && hashes) try_trimming(scratch, kept, false);
    send(json_);
  }

 private:
  // Empty if it is not to be trimmed.
  std::vector<Kept> prove(const process::Send& send) {
    Replayer replayer(folder_, replay_, {&captured_});
    const Program original = replayer.build(captured_);
    json_["device"] = device_json(replayer.replay_device().physical());
    add_notes(json_, replayer.replay_device().notes);
    add_notes(json_, original.shader.notes);
    if (!replayer.replay_device().executes()) {
      json_["check"] = not_checked_json(kRunsNothing);
      send(json_);
      return {};
    }
    const Checker checker(replayer, original, {});
    const Footprint& footprint = checker.footprint();
    const OutputVerdict verdict = checker.original_check().verdict;
    json_["check"] = check_json(checker.original_check());
    if (footprint.why_incomplete.empty() && verdict <= OutputVerdict::kNotChecked) {
      for (size_t i = 0; i < proved_.regions.size(); ++i)
        proved_.regions[i].written = footprint.digest(i);
      replace_file(folder_.path() / "capture.json", bytes_of(json_text(capture_to_json(proved_))));
    }
    const bool wanted =
        options_.drop && !proved_.outputs_hashed && (!proved_.trimmed || options_.hash_outputs);
    const bool possible = verdict == OutputVerdict::kBitExact && footprint.why_incomplete.empty();
    if (wanted && !possible)
      add_notes(json_, {"it is not trimmed: " + (footprint.why_incomplete.empty()
                                                     ? "only a bit-exact replay can prove that"
                                                     : footprint.why_incomplete)});
    send(json_);
    if (!wanted || !possible) return {};
    const Reads reads = find_reads(replayer, original, 4 * kLeastGapBytes);
    std::vector<Kept> kept;
    bool drops = options_.hash_outputs;
    for (size_t i = 0; i < proved_.regions.size(); ++i) {
      const Region& region = proved_.regions[i];
      kept.push_back(choose_kept(region, reads.seen[i] | reads.unseen[i], footprint.written[i],
                                 !original.writable[i].empty()));
      drops = drops || kept.back().before.size_bytes() < region.size_bytes;
    }
    return drops ? kept : std::vector<Kept>();
  }

  bool try_trimming(const Path& scratch, const std::vector<Kept>& kept, bool hashes) {
    Capture trimmed = proved_;
    trimmed.trimmed = true;
    trimmed.outputs_hashed = hashes;
    CaptureWriter writer(scratch);
    for (size_t i = 0; i < kept.size(); ++i) {
      Region& region = trimmed.regions[i];
      region.before = writer.store_part(folder_, region.before, kept[i].before, false);
      region.after = writer.store_part(folder_, region.after, kept[i].after, hashes);
    }
    writer.describe(trimmed, folder_.spirv());
    const CaptureFolder candidate(writer.folder());
    Replayer replayer(candidate, replay_, {&captured_});
    const Program original = replayer.build(captured_);
    const Check check = Checker(replayer, original, {}).original_check();
    if (check.verdict == OutputVerdict::kBitExact)
      writer.replace(folder_);
    else
      add_notes(json_, {strf("{}: its replay was not bit-exact then",
                             hashes ? "its outputs are kept, and not only their hashes"
                                    : "it is not trimmed")});
    return check.verdict == OutputVerdict::kBitExact;
  }

  const CaptureFolder& folder_;
  const ReplayOptions& replay_;
  const TrimOptions& options_;
  Shader captured_;
  Capture proved_;
  Json json_;
};

}  // namespace

std::vector<Result> prove_and_trim(const std::vector<Path>& paths, const ReplayOptions& replay,
                                   const TrimOptions& options) {
  // Ours, since a child that dies cannot tidy up.
  std::deque<ScratchFolder> scratches;
  for (const Path& path : paths) scratches.emplace_back(path);
  std::vector<Result> results =
      check_each(paths, replay.isolation,
                 [&](size_t i, const CaptureFolder& folder, const process::Send& send) {
                   if (folder.capture().lost_device)
                     send({{"check", not_checked_json("its replay may lose the device again")},
                           {"notes", folder.capture().notes}});
                   else
                     Trimmer(folder, replay, options).run(scratches[i].path(), send);
                 });
  for (size_t i = 0; i < paths.size(); ++i) {
    if (results[i].json.contains("error")) continue;
    const CaptureFolder folder(paths[i]);
    results[i].json.update({{"trimmed", folder.capture().trimmed},
                            {"outputs_hashed", folder.capture().outputs_hashed},
                            {"size_on_disk_bytes", folder.size_on_disk_bytes()}});
  }
  return results;
}

Result trim(const TrimRequest& request) {
  const std::vector<Path> paths = list_captures(request.path);
  std::vector<uint64_t> sizes_bytes;
  for (const Path& path : paths) sizes_bytes.push_back(CaptureFolder(path).size_on_disk_bytes());
  Result all{{{"path", request.path.string()}, {"captures", Json::array()}}};
  for (Result& result : prove_and_trim(paths, request.replay, request.options)) {
    result.json["size_before_bytes"] = sizes_bytes[all.json["captures"].size()];
    if (result.status == kFine && request.options.hash_outputs &&
        result.json["outputs_hashed"] != true)
      result.status = kCouldNot;
    all.json["captures"].push_back(result.json);
    all.status = worse(all.status, result.status);
  }
  if (const Path pack = pack_of(paths[0]); !pack.empty()) write_pack(capture_path(pack), pack);
  return all;
}

}  // namespace vkr
