#include "replay/search/optimize/target_captures.h"

#include <algorithm>

#include "common/format/capture_folder.h"
#include "replay/application/captures/prove_and_trim.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

using CapturesByPath = std::map<Path, Capture>;

std::optional<Path> capture_of(const Target& target, const CapturesByPath& captures) {
  for (const auto& [path, capture] : captures)
    if (target.dispatches.has(shape_key(capture), capture.push_constants)) return path;
  return std::nullopt;
}

// A rule sees neither the grid of an indirect dispatch nor a base group, so it would apply to
// dispatches that were not checked.
std::string why_no_rule_fits(const ShapeKey& shape) {
  if (shape.groups == kIndirectGroups) return "it is indirect, so its grids are not known";
  if ((shape.pipeline.state.flags & VK_PIPELINE_CREATE_DISPATCH_BASE_BIT) != 0)
    return "its pipeline is for dispatches with a base group";
  return "";
}

Path move_into_set(const Path& capture, const Path& set) {
  for (size_t number = 1;; ++number) {
    Path path = set / (capture.filename().string() + (number > 1 ? strf("-{}", number) : ""));
    if (move_if_vacant(capture, path)) return path;
  }
}

}  // namespace

CaptureRunOptions capture_options(const TrialOptions& options, std::vector<Pick> picks) {
  return {.application = options.application,
          .picks = std::move(picks),
          .driver = options.driver,
          .input = options.input,
          .unattended_log = options.unattended_log};
}

std::vector<Measured<TargetCapture>> capture_targets(const std::vector<Target>& targets,
                                                     const Workload& workload,
                                                     const TrialOptions& options,
                                                     const ReplayOptions& replay,
                                                     const Path& folder) {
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
    else if (const std::optional<Path> path = capture_of(targets[i], kept))
      found[i] = TargetCapture{*path};
    else
      picks.push_back({occurrence_key(shape), targets[i].typical_occurrence});
  }
  if (picks.empty()) return found;

  process::print_message(strf("capturing {}", count_text(picks.size(), "dispatch")));
  const ScratchFolder scratch(absolute_path(folder));
  const Path staged = scratch.path() / "new";
  make_folders(staged);
  CaptureRunOptions how = capture_options(options, picks);
  how.adds_context = true;
  how.profile = &workload.profile();
  how.replay = replay;
  const PickedCaptures picked = capture_picks(how, staged);
  CapturesByPath fresh;
  for (const Path& path : picked.paths) {
    store_application_times(path, workload.profile());
    fresh[path] = CaptureFolder(path).capture();
  }
  const std::vector<Path> paths(picked.paths.begin(), picked.paths.end());
  const std::vector<ProvedCapture> proofs = prove_and_trim(paths, replay, {});
  for (size_t i = 0; i < targets.size(); ++i) {
    if (found[i].was_asked_for()) continue;
    const std::optional<Path> path = capture_of(targets[i], fresh);
    if (!path) {
      found[i] = NotMeasured{
          why_not_captured(picked.ran, targets[i].dispatches.shape, targets[i].typical_occurrence)};
      continue;
    }
    const ProvedCapture& proof = proofs[std::ranges::find(paths, *path) - paths.begin()];
    if (proof.error)
      found[i] = NotMeasured{"its capture could not be replayed: " + proof.error->message};
    else if (proof.check.verdict == OutputVerdict::kDiffers)
      found[i] = NotMeasured{"its output in replay differs from the application's"};
    else
      found[i] = TargetCapture{move_into_set(*path, folder), true};
  }
  return found;
}

}  // namespace vkr
