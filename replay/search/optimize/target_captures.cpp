#include "replay/search/optimize/target_captures.h"

#include <algorithm>

#include "common/format/capture_folder.h"
#include "common/os/deadline.h"
#include "replay/application/captures/prove_and_trim.h"
#include "replay/process/progress.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr {
namespace {

using CapturesByPath = std::map<Path, Capture>;

std::optional<Path> capture_of(const measure::DispatchClass& dispatches,
                               const CapturesByPath& captures) {
  for (const auto& [path, capture] : captures)
    if (dispatches.has(shape_key(capture), capture.push_constants)) return path;
  return std::nullopt;
}

// The dispatches of the target's family that have its grid.
measure::DispatchClass with_any_size(const Target& target) {
  measure::DispatchClass wider = target.dispatches;
  if (target.band.has_other_sizes) wider.push_mask = target.band.family_mask;
  for (size_t i = 0; i < wider.push_mask.size(); ++i) wider.push_constants[i] &= wider.push_mask[i];
  return wider;
}

Path move_into_set(const Path& capture, const Path& set) {
  for (size_t number = 1;; ++number) {
    Path path = set / (capture.filename().string() + (number > 1 ? strf("-{}", number) : ""));
    if (move_if_vacant(capture, path)) return path;
  }
}

Measured<TargetCapture> proved_capture(const Path& path, const ReplayOptions& replay,
                                       const Path& set) {
  const ProvedCapture proof = prove_and_trim({path}, replay, {})[0];
  if (proof.error) return NotMeasured{"its capture could not be replayed: " + proof.error->message};
  if (proof.check.verdict == OutputVerdict::kDiffers)
    return NotMeasured{"its output in replay differs from the application's"};
  return TargetCapture{move_into_set(path, set), true};
}

}  // namespace

// A rule sees neither the grid of an indirect dispatch nor a base group, so it would apply to
// dispatches that were not checked.
std::string why_no_rule_fits(const ShapeKey& shape) {
  if (shape.groups == kIndirectGroups) return "it is indirect, so its grids are not known";
  if ((shape.pipeline.state.flags & VK_PIPELINE_CREATE_DISPATCH_BASE_BIT) != 0)
    return "its pipeline is for dispatches with a base group";
  return "";
}

CaptureRunOptions capture_options(const TrialOptions& options, std::vector<Pick> picks) {
  return {.application = options.application,
          .picks = std::move(picks),
          .driver = options.driver,
          .input = options.input,
          .unattended_log = options.unattended_log,
          .lifetime = options.lifetime};
}

std::vector<Measured<TargetCapture>> capture_targets(const std::vector<Target>& targets,
                                                     const Workload& workload,
                                                     const TrialOptions& options,
                                                     const ReplayOptions& replay,
                                                     const Path& folder, double planned_s) {
  make_folders(folder);
  CapturesByPath kept;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    if (is_capture(entry.path())) kept[entry.path()] = CaptureFolder(entry.path()).capture();
  // The captures outlive the folder of changes, and so may be from another device.
  std::erase_if(kept, [&](const auto& one) {
    return DeviceTie::of(one.second.device) != DeviceTie::of(workload.device());
  });
  std::vector<Measured<TargetCapture>> found(targets.size());
  std::vector<Pick> picks;
  for (size_t i = 0; i < targets.size(); ++i) {
    const ShapeKey& shape = targets[i].dispatches.shape;
    if (const std::string why = why_no_rule_fits(shape); !why.empty())
      found[i] = NotMeasured{why};
    else if (const std::optional<Path> path = capture_of(targets[i].dispatches, kept))
      found[i] = TargetCapture{*path};
    else
      picks.push_back({occurrence_key(shape), targets[i].typical_occurrence});
  }
  if (picks.empty()) return found;

  process::print_activity(strf("capturing {}", count_text(picks.size(), "dispatch")));
  const ScratchFolder scratch(absolute_path(folder));
  const Path staged = scratch.path() / "new";
  make_folders(staged);
  CaptureRunOptions how = capture_options(options, picks);
  const PickedCaptures picked = capture_picks(how, staged);
  CapturesByPath fresh;
  for (const Path& path : picked.paths) {
    store_application_times(path, workload.profile());
    fresh[path] = CaptureFolder(path).capture();
  }
  std::vector<std::pair<size_t, CapturesByPath::node_type>> unproved;
  for (size_t i = 0; i < targets.size(); ++i) {
    if (found[i].was_asked_for()) continue;
    std::optional<Path> path = capture_of(targets[i].dispatches, fresh);
    if (!path && options.lifetime.is_ended_by_us())
      path = capture_of(with_any_size(targets[i]), fresh);
    if (path)
      unproved.emplace_back(i, fresh.extract(*path));
    else
      found[i] = NotMeasured{
          why_not_captured(picked.ran, targets[i].dispatches.shape, targets[i].typical_occurrence)};
  }
  const Deadline deadline(planned_s);
  process::run_overlapping(
      unproved.size(), [&](size_t i) -> const Capture& { return unproved[i].second.mapped(); },
      [&](size_t i) {
        const auto& [target, capture] = unproved[i];
        process::progress(strf("replaying capture {} of {}", target + 1, targets.size()));
        found[target] = target >= kLeastTargets && deadline.passed()
                            ? NotMeasured{kNoTimeForCapture}
                            : proved_capture(capture.key(), replay, folder);
      });
  return found;
}

}  // namespace vkr
