#include "replay/application/captures/prove_and_trim.h"

#include <deque>

#include "common/format/capture_writer.h"
#include "replay/application/captures/trim_heaps.h"
#include "replay/check/output/check_captures.h"
#include "replay/check/output/checker.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/reads.h"
#include "replay/worker/replay_facts.h"

namespace vkr {
namespace {

// Dropping a smaller gap saves little, and would fail a variant that reads only a little further.
constexpr uint64_t kLeastGapBytes = 16 << 10;
constexpr uint64_t kPageBytes = 4096;
constexpr size_t kMaxRanges = 1024;

RangeSet without_small_gaps(const RangeSet& bytes, Range within) {
  RangeSet gaps;
  for (const Range& gap : RangeSet(within) - bytes)
    if (gap.size() >= kLeastGapBytes) gaps.add(gap);
  return (RangeSet(within) - gaps).coarsened(kMaxRanges);
}

class Trimmer {
 public:
  Trimmer(const CaptureFolder& folder, const ReplayOptions& replay, const TrimOptions& options)
      : folder_(folder),
        replay_(replay),
        options_(options),
        captured_(captured_shader(folder)),
        proved_(folder.capture()) {}

  // The proof is reported before trimming starts, so that a crash while trimming cannot lose it.
  void run(const Path& scratch, const process::Report<CheckedCapture>& report) {
    const std::vector<KeptBytes> kept = prove(report);
    if (kept.empty()) return;
    const bool hashes = options_.hash_outputs;
    if (!try_trimming(scratch, kept, hashes) && hashes) try_trimming(scratch, kept, false);
    report(result_);
  }

 private:
  // Returns what to keep of each region, or nothing if the capture is to stay as it is.
  std::vector<KeptBytes> prove(const process::Report<CheckedCapture>& report) {
    Replayer replayer(folder_, replay_, {&captured_});
    const Program original = options_.drop && !proved_.trimmed
                                 ? build_for_reads(replayer, captured_)
                                 : replayer.build(captured_);
    result_.device = device_name(replayer.replay_device().physical());
    result_.notes.add(replayer.replay_device().notes);
    result_.notes.add(original.shader.notes);
    if (!replayer.replay_device().executes()) {
      result_.check = OutputCheck::not_checked(kRunsNothing);
      report(result_);
      return {};
    }
    const Checker checker(replayer, original, {});
    const Footprint& footprint = checker.footprint();
    result_.check = checker.original_check();
    const bool knows_stores = footprint.why_incomplete.empty();
    if (knows_stores && result_.check.verdict <= OutputVerdict::kNotChecked) {
      for (size_t i = 0; i < proved_.regions.size(); ++i)
        proved_.regions[i].written = footprint.digest(i);
      rewrite_description(folder_.path(), proved_);
    }
    const bool wanted =
        options_.drop && !proved_.outputs_hashed && (!proved_.trimmed || options_.hash_outputs);
    const bool possible = result_.check.verdict == OutputVerdict::kBitExact && knows_stores;
    if (wanted && !possible)
      result_.notes.add("it is not trimmed: " + (knows_stores
                                                     ? "only a bit-exact replay can prove that"
                                                     : footprint.why_incomplete));
    report(result_);
    if (!wanted || !possible) return {};
    const Reads reads = find_reads(replayer, original, 4 * kLeastGapBytes);
    std::vector<KeptBytes> kept;
    bool drops = options_.hash_outputs;
    for (size_t i = 0; i < proved_.regions.size(); ++i) {
      const Region& region = proved_.regions[i];
      kept.push_back(choose_kept(region, reads.seen[i] | reads.unseen[i], footprint.written[i],
                                 !original.writable[i].empty()));
      drops = drops || kept.back().before.size_bytes() < region.size_bytes;
    }
    return drops ? kept : std::vector<KeptBytes>();
  }

  bool try_trimming(const Path& scratch, const std::vector<KeptBytes>& kept, bool hashes) {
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
    const bool exact =
        replay_and_check(CaptureFolder(writer.folder()), captured_, std::nullopt, replay_, {})
            .check.verdict == OutputVerdict::kBitExact;
    if (exact)
      writer.replace(folder_);
    else
      result_.notes.add(
          strf("{}: its replay was not bit-exact then",
               hashes ? "its outputs are kept, and not only their hashes" : "it is not trimmed"));
    return exact;
  }

  const CaptureFolder& folder_;
  const ReplayOptions& replay_;
  const TrimOptions& options_;
  Shader captured_;
  Capture proved_;
  CheckedCapture result_;
};

CheckedCapture check_sequence(const CaptureFolder& folder, const ReplayOptions& replay,
                              const TrimOptions& options) {
  CheckedCapture result =
      replay_and_check(folder, captured_shader(folder), std::nullopt, replay, {});
  if (options.hash_outputs)
    result.notes.add("a sequence keeps its outputs, because they are the inputs of its steps");
  return result;
}

CheckedCapture not_replayed_after_device_loss(const Capture& capture) {
  CheckedCapture result;
  result.check = OutputCheck::not_checked("its replay may lose the device again");
  result.notes.add(capture.notes);
  return result;
}

// It opens the capture itself, since a try that crashed may have changed it.
struct ProveAndTrim {
  Path path;
  ReplayOptions replay;
  TrimOptions options;
  Path scratch;

  void run(const process::Report<CheckedCapture>& report) const {
    const CaptureFolder folder(path);
    if (folder.capture().lost_device)
      return report(not_replayed_after_device_loss(folder.capture()));
    // A sequence is trimmed as it is made. Keeping only hashes of the outputs drops the steps that
    // are mere context.
    if (const Capture& stored = folder.stored();
        !stored.steps.empty() && !(stored.steps_are_context && options.hash_outputs))
      return report(check_sequence(folder, replay, options));
    const bool has_changed = options.drop && trim_heaps(folder, replay, scratch);
    Trimmer(has_changed ? CaptureFolder(path) : folder, replay, options).run(scratch, report);
  }
};

}  // namespace

KeptBytes choose_kept(const Region& region, const RangeSet& read, const RangeSet& written,
                      bool writable) {
  const Range whole{0, region.size_bytes};
  KeptBytes kept;
  if (!written.empty())
    kept.after = without_small_gaps(written, {written.begin()->begin, written.ranges().back().end});
  // `after` includes small gaps between the stores. The dispatch leaves those bytes unchanged, so
  // they must be in `before` too.
  const RangeSet needed = read.aligned(kPageBytes) | (kept.after - written);
  // Dropped bytes are replaced by a filler. That is a valid texel of every storage format, but not
  // of every sampled one, so an image that is only read is kept whole.
  kept.before = region.image && !writable ? RangeSet(whole) : without_small_gaps(needed, whole);
  return kept;
}

std::vector<ProvedCapture> prove_and_trim(const std::vector<Path>& paths,
                                          const ReplayOptions& replay, const TrimOptions& options) {
  // The client owns the scratch folders, since a worker that crashes cannot remove them.
  std::deque<ScratchFolder> scratches;
  for (const Path& path : paths) scratches.emplace_back(path);
  const std::vector<CheckedCapture> checks =
      check_each(paths, [&](size_t i, const CaptureFolder& folder) {
        return process::try_to_ask(
            replay.isolation, ProveAndTrim{folder.path(), replay, options, scratches[i].path()});
      });
  std::vector<ProvedCapture> results;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (checks[i].error) {
      results.push_back({checks[i]});
      continue;
    }
    const CaptureFolder folder(paths[i]);
    results.push_back({checks[i], folder.capture().trimmed, folder.capture().outputs_hashed,
                       folder.size_on_disk_bytes()});
  }
  return results;
}

}  // namespace vkr
