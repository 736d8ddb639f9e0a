#include "replay/find/dispatch_examiner.h"

#include <algorithm>

#include "common/format/watch.h"
#include "replay/application/captures/derived_capture.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

bool lacks_large_inputs(const Capture& capture) {
  return std::ranges::count(capture.missing, kLeftOutForSpeed, &MissingDescriptors::reason) > 0;
}

}  // namespace

DispatchExaminer::DispatchExaminer(const FindOptions& options, Path destination)
    : Examiner(options, std::move(destination)), reference_(options.replay) {
  if (options.kind != FaultKind::kDiffers) return;
  result.ranking.emplace();
  if (options.reference == kOriginalReference) return;
  reference_.isolation.driver = reference_driver(options.reference);
  reference_.device.clear();
  reference_.emulates_subgroups = true;
}

// The first dispatch that differs may differ only by rounding, so that search goes on to rank all.
bool DispatchExaminer::is_done(bool is_late) const {
  return !needs_inputs_of_.empty() ||
         (result.found && (options_.kind != FaultKind::kDiffers || is_late));
}

bool DispatchExaminer::uses_original(const Capture& capture) const {
  return options_.kind == FaultKind::kDiffers && capture.replaced &&
         (options_.reference.empty() || options_.reference == kOriginalReference);
}

DispatchVerdict DispatchExaminer::judge(const CaptureFolder& folder,
                                        const ReplayOptions& replay) const {
  const auto [answers, failure] = process::try_to_ask(
      replay.isolation,
      JudgeDispatch{options_.kind,
                    uses_original(folder.capture()) ? with_original_shader(folder) : folder, replay,
                    options_.check, options_.with_infinities});
  if (failure) return {DispatchVerdict::kSkipped, failure->message};
  DispatchVerdict verdict = answers.back();
  if (verdict.kind == DispatchVerdict::kFaulty && options_.kind == FaultKind::kDiffers)
    verdict.reason = strf(
        "{} gives another output from the same inputs: {}",
        uses_original(folder.capture()) ? "the application's own shader" : "the reference driver",
        verdict.reason);
  return verdict;
}

void DispatchExaminer::judge_new(const std::vector<CaptureFolder>& batch,
                                 bool on_application_driver) {
  std::vector<const CaptureFolder*> waiting;
  for (const CaptureFolder& folder : batch) {
    const Capture& capture = folder.capture();
    if (capture.lost_device || lacks_large_inputs(capture)) break;
    if ((options_.kind != FaultKind::kDiffers || uses_original(capture)) == on_application_driver &&
        verdicts_.try_emplace(contents_key(capture)).second)
      waiting.push_back(&folder);
  }
  const ReplayOptions& replay = on_application_driver ? options_.replay : reference_;

  for (const CaptureFolder* folder : waiting) {
    const DispatchVerdict& verdict = verdicts_[contents_key(folder->capture())] =
        judge(*folder, replay);
    // Nothing after the first fault matters, except in a ranking.
    if (verdict.kind == DispatchVerdict::kFaulty && !result.ranking) return;
  }
}

std::set<Path> DispatchExaminer::examine(const std::vector<CaptureFolder>& batch) {
  for (const bool on_application_driver : {true, false}) judge_new(batch, on_application_driver);
  for (const CaptureFolder& folder : batch) {
    const Capture& capture = folder.capture();
    if (is_done(false)) break;
    if (capture.lost_device && options_.kind == FaultKind::kHang) {
      const bool is_stuck = std::ranges::count(capture.notes, kStuckNote) > 0;
      take(folder,
           {DispatchVerdict::kFaulty, is_stuck ? "it was still running when --timeout had passed"
                                               : "it was running when the device was lost"});
    } else if (capture.lost_device) {
      skip(name_of_dispatch(capture),
           "the device was lost in it; `vkreplay find hang` captures it");
    } else if (lacks_large_inputs(capture)) {
      needs_inputs_of_ = capture.shader;
      suspect_ = name_of_dispatch(capture);
    } else {
      if (!verdicts_.contains(contents_key(capture)))
        return examine(
            {std::ranges::find(batch, folder.path(), &CaptureFolder::path), batch.end()});
      take(folder, verdicts_.at(contents_key(capture)));
    }
  }
  return {};
}

void DispatchExaminer::take(const CaptureFolder& folder, const DispatchVerdict& verdict) {
  const DispatchName dispatch = name_of_dispatch(folder.capture());
  if (verdict.kind == DispatchVerdict::kSkipped) return skip(dispatch, verdict.reason);
  ++result.examined;
  if (result.ranking && (verdict.nmse > 0 || verdict.kind == DispatchVerdict::kFaulty))
    rank(dispatch, verdict);
  if (verdict.kind == DispatchVerdict::kFaulty && !result.found) keep(folder, verdict);
  if (verdict.kind == DispatchVerdict::kPassesFaultOn && !std::exchange(has_seen_nans_, true))
    result.notes.add(
        strf("{} (occurrence {}) only passes such values on: {}. They come from the host, a copy, "
             "or a dispatch that was not examined",
             dispatch.name, dispatch.occurrence, verdict.reason));
}

void DispatchExaminer::rank(const DispatchName& dispatch, const DispatchVerdict& verdict) {
  std::vector<RankedDispatch>& ranking = *result.ranking;
  const RankedDispatch ranked{dispatch, verdict.nmse, verdict.kind != DispatchVerdict::kFaulty};
  const auto weight = [](const RankedDispatch& one) { return std::pair(!one.tolerated, one.nmse); };
  const auto known = std::ranges::find_if(ranking, [&](const RankedDispatch& one) {
    return std::tie(one.name, one.shader, one.groups) ==
           std::tie(dispatch.name, dispatch.shader, dispatch.groups);
  });
  if (known == ranking.end())
    ranking.push_back(ranked);
  else if (weight(ranked) > weight(*known))
    *known = ranked;
  std::ranges::stable_sort(ranking, std::greater(), weight);
}

void DispatchExaminer::keep(const CaptureFolder& folder, const DispatchVerdict& verdict) {
  result.found = {name_of_dispatch(folder.capture()), verdict.reason, {}, verdict.binding};
  write_alone(folder, destination_);
  if (uses_original(folder.capture()))
    write_file(destination_ / "original.spv", bytes_of(with_original_shader(folder).spirv()));
}

}  // namespace vkr
