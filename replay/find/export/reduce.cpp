#include "replay/find/export/reduce.h"

#include <algorithm>
#include <deque>

#include "common/format/extents.h"
#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "common/vulkan/descriptor_types.h"
#include "replay/application/captures/accesses.h"
#include "replay/application/captures/derived_capture.h"
#include "replay/find/export/exported_findings.h"
#include "replay/find/verdicts.h"
#include "replay/process/progress.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

// Throws if the device cannot run the captured shader at all. Nothing is compiled.
struct ExpectRunnable {
  CaptureFolder folder;
  ReplayOptions replay;

  bool run() const {
    const Shader shader = captured_shader(folder);
    Replayer(folder, replay, {&shader}).replay_device().adapt(shader);
    return true;
  }
};

// How a trial differs from the capture.
struct Shrinkage {
  Groups groups{};
  Groups base_group{};
  Coverage zeroed;
};

uint64_t all_nonzero_bytes(const CaptureFolder& folder) {
  uint64_t count = 0;
  for (uint32_t i = 0; i < folder.capture().regions.size(); ++i)
    count += nonzero_input_bytes(folder, i, {0, folder.capture().regions[i].size_bytes});
  return count;
}

class Reducer {
 public:
  Reducer(const CaptureFolder& folder, const ReduceOptions& options, Path scratch)
      : folder_(folder),
        options_(options),
        scratch_(std::move(scratch)),
        limit_(options.time_limit_s),
        best_{folder.capture().groups, folder.capture().base_group,
              Coverage(folder.capture().regions.size())} {}

  ReducedCapture reduce() {
    find_failure();
    shrink_grid();
    zero_inputs();
    Reduction& reduction = result_.reduction;
    reduction.groups = best_.groups;
    reduction.base_group = best_.base_group;
    reduction.input_bytes = all_nonzero_bytes(CaptureFolder(result_.path));
    reduction.input_bytes_before = all_nonzero_bytes(folder_);
    return result_;
  }

 private:
  // A NaN that the reference does not give is a difference, which says more to a driver's
  // developer.
  void find_failure() {
    std::vector<FaultKind> kinds{FaultKind::kDiffers};
    if (options_.reference.empty())
      kinds = {FaultKind::kHang, FaultKind::kUnstable, FaultKind::kDiffers, FaultKind::kNan,
               FaultKind::kFault};
    for (const FaultKind kind : kinds) {
      result_.reduction.failure = kind;
      if (try_out(best_)) return;
    }
    throw Error::could_not(
        "there is nothing to reduce: on this device the dispatch ends, is stable, agrees with the "
        "reference, makes no NaN and has no fault that `sanitize` finds{}{}",
        problem_.empty() ? "" : ". ", problem_);
  }

  // Returns whether the dispatch still fails. It then becomes the best so far.
  bool try_out(const Shrinkage& shrinkage) {
    // Once a GPU is lost, nothing more runs on it.
    if (!result_.path.empty() &&
        (limit_.passed() || !process::gpu_loss(options_.replay.isolation).empty()))
      return false;
    const Path trial = scratch_ / strf("trial-{}", result_.reduction.trials++);
    process::progress(strf("reducing: trial {}, at {} groups", result_.reduction.trials,
                           groups_text(best_.groups)));
    make_folders(trial);
    write_trial(shrinkage, trial / "inputs");
    std::optional<std::string> reason;
    try {
      reason = failure_of(CaptureFolder(trial / "inputs"), trial / "outputs");
    } catch (const Error& error) {
      os::throw_if_interrupted();
      problem_ = error.what();
    }
    if (!reason || !result_.path.empty())
      fs::remove_all(reason ? result_.path.parent_path() : trial);
    if (!reason) return false;
    best_ = shrinkage;
    result_.path = trial / (fs::exists(trial / "outputs") ? "outputs" : "inputs");
    result_.reason = *reason;
    return true;
  }

  void write_trial(const Shrinkage& shrinkage, const Path& destination) const {
    DerivedCapture derived(folder_, destination.parent_path());
    Capture& capture = derived.capture();
    if (capture.replaced && capture.replaced->groups == capture.groups)
      capture.replaced->groups = shrinkage.groups;
    capture.groups = shrinkage.groups;
    capture.base_group = shrinkage.base_group;
    if (capture.base_group != Groups{}) {
      capture.pipeline.flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
      if (capture.replaced)
        capture.replaced->pipeline.flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
    }
    capture.lost_device = true;
    for (uint32_t i = 0; i < capture.regions.size(); ++i) {
      for (const Range& range : shrinkage.zeroed[i] & bytes_in(capture.regions[i].before))
        derived.set(i, &Region::before, range.begin, Bytes(range.size()));
      capture.regions[i].after = capture.regions[i].before;
    }
    derived.publish(destination);
  }

  // Returns what goes wrong, if it is the failure that is being kept.
  std::optional<std::string> failure_of(const CaptureFolder& inputs, const Path& outputs) {
    const FaultKind kind = result_.reduction.failure;
    const ReplayOptions& replay = options_.replay;
    if (kind == FaultKind::kHang) return crash_of(inputs, outputs);
    if (kind == FaultKind::kDiffers)
      write_with_reference_outputs(inputs, options_, outputs);
    else
      write_with_replayed_outputs(inputs, replay, outputs);
    const CaptureFolder folder(outputs);
    if (kind == FaultKind::kFault) return kept_finding_in(folder);
    const DispatchVerdict verdict =
        process::ask(replay.isolation, JudgeDispatch{kind, folder, replay, options_.check});
    if (verdict.kind != DispatchVerdict::kFaulty ||
        (kind == FaultKind::kNan && !had_nan_at(verdict.place)))
      return std::nullopt;
    return verdict.reason;
  }

  // The first trial is the whole dispatch. Its first fault is the one that the others must have.
  std::optional<std::string> kept_finding_in(const CaptureFolder& trial) {
    const ExportedFindings found = sanitize_for_export(trial, folder_, options_.replay);
    const auto kept = std::ranges::find_if(found.findings, [&](const ReportedFinding& finding) {
      return finding_ ? is_same_fault(finding, *finding_) : !finding.permitted;
    });
    if (kept == found.findings.end()) {
      if (!found.not_checked.empty()) problem_ = "Not checked: " + join(found.not_checked, "; ");
      return std::nullopt;
    }
    finding_ = *kept;
    return exported_finding_line(*kept);
  }

  // A device that cannot run the shader at all refuses it before it compiles it.
  std::optional<std::string> crash_of(const CaptureFolder& inputs, const Path& outputs) const {
    process::ask(options_.replay.isolation, ExpectRunnable{inputs, options_.replay});
    try {
      write_with_replayed_outputs(inputs, options_.replay, outputs);
      return std::nullopt;
    } catch (const Error& error) {
      os::throw_if_interrupted();
      return error.what();
    }
  }

  // Zeros make NaNs of their own, as in 0/0. Only one that the capture has too is the same failure.
  bool had_nan_at(const std::array<uint64_t, 2>& place) const {
    if (result_.path.empty()) return true;
    const auto half_word = [&](const CaptureFolder& folder, uint64_t offset) {
      return bits_of(folder.read(folder.capture().regions[place[0]].final_contents(),
                                 {offset, offset + 2}, 0));
    };
    const CaptureFolder best(result_.path);
    // The exponent of a NaN is all ones. It is in the last two bytes of an f16, an f32 or an f64.
    return std::ranges::any_of(std::array{0, 2, 6}, [&](uint64_t skipped) {
      return (half_word(best, place[1] + skipped) & 0x7C00) == 0x7C00;
    });
  }

  void shrink_grid() {
    for (size_t axis = 0; axis < best_.groups.size(); ++axis)
      while (best_.groups[axis] > 1) {
        Shrinkage lower = best_;
        Shrinkage upper = best_;
        lower.groups[axis] /= 2;
        upper.groups[axis] -= lower.groups[axis];
        upper.base_group[axis] += lower.groups[axis];
        if (!try_out(lower) && !try_out(upper)) break;
      }
  }

  Coverage data_bytes() const {
    const Capture& capture = folder_.capture();
    Coverage data(capture.regions.size());
    Coverage kept = data;
    for (const View& view : capture.views)
      if (view.region) (is_kept_whole(view) ? kept : data)[*view.region].add(view.range);
    for (size_t i = 0; i < data.size(); ++i)
      data[i] = data[i] & bytes_in(capture.regions[i].before);
    return data - kept;
  }

  bool try_zeroing(const Coverage& bytes) {
    return is_empty(bytes) || try_out({best_.groups, best_.base_group, best_.zeroed | bytes});
  }

  // What the smaller grid does not read goes first. Then each input is halved, the largest pieces
  // first.
  void zero_inputs() {
    constexpr size_t kMaxTrials = 96;
    constexpr uint64_t kLeastPieceBytes = 16;
    Coverage left = data_bytes();
    const bool can_replay = result_.reduction.failure != FaultKind::kHang;
    const Measured<Accesses> accesses =
        can_replay ? try_to_measure(CaptureFolder(result_.path), options_.replay)
                   : Measured<Accesses>();
    if (accesses && try_zeroing(left - accesses->read)) left = left & accesses->read;
    std::deque<std::pair<size_t, RangeSet>> pieces;
    for (size_t i = 0; i < left.size(); ++i)
      if (!left[i].empty()) pieces.emplace_back(i, left[i]);
    for (size_t trials = 0; !pieces.empty() && trials < kMaxTrials; ++trials, pieces.pop_front()) {
      const auto [region, bytes] = pieces.front();
      Coverage piece(left.size());
      piece[region] = bytes;
      if (try_zeroing(piece) || bytes.size_bytes() <= kLeastPieceBytes) continue;
      const uint64_t middle = (bytes.begin()->begin + bytes.ranges().back().end) / 2 / 8 * 8;
      pieces.emplace_back(region, bytes & RangeSet({0, middle}));
      pieces.emplace_back(region, bytes - RangeSet({0, middle}));
    }
  }

  const CaptureFolder& folder_;
  const ReduceOptions& options_;
  Path scratch_;
  Deadline limit_;
  Shrinkage best_;
  ReducedCapture result_;
  std::optional<ReportedFinding> finding_;  // If the failure is a finding of `sanitize`.
  std::string problem_;  // Why the last trial that could not be judged could not.
};

}  // namespace

bool is_kept_whole(const View& view) {
  return view.holds_addresses ||
         (is_buffer_descriptor(view.type) && !is_storage_descriptor(view.type));
}

uint64_t nonzero_input_bytes(const CaptureFolder& folder, uint32_t region, Range range) {
  const std::vector<Extent>& contents = folder.capture().regions[region].before;
  uint64_t count = 0;
  for (const Extent& extent : part_of(contents, RangeSet(range)))
    count += extent.range.size() - std::ranges::count(folder.read(contents, extent.range), 0);
  return count;
}

ReducedCapture reduce_capture(const CaptureFolder& folder, const ReduceOptions& options,
                              const Path& scratch) {
  folder.spirv();
  return Reducer(folder, options, scratch).reduce();
}

void write_with_reference_outputs(const CaptureFolder& folder, const ReduceOptions& options,
                                  const Path& destination) {
  const bool uses_original = options.reference == kOriginalReference ||
                             (options.reference.empty() && folder.capture().replaced);
  if (uses_original && !folder.capture().replaced)
    throw Error::bad_input(
        "--reference original needs a capture that `find` made of a replaced shader");
  ReplayOptions reference = options.replay;
  if (!uses_original) {
    reference.isolation.driver = reference_driver(options.reference);
    reference.device.clear();
    reference.emulates_subgroups = true;
    return write_with_replayed_outputs(folder, reference, destination, true);
  }
  const ScratchFolder scratch(destination.parent_path());
  write_with_replayed_outputs(with_original_shader(folder), reference, scratch.path() / "original");
  const CaptureFolder original(scratch.path() / "original");
  DerivedCapture derived(original, scratch.path());
  derived.set_shader(captured_shader(folder));
  derived.publish(destination);
}

}  // namespace vkr
