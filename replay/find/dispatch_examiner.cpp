#include "replay/find/dispatch_examiner.h"

#include <algorithm>

#include "replay/application/captures/derived_capture.h"

namespace vkr {

DispatchExaminer::DispatchExaminer(const FindOptions& options, FaultKind kind)
    : Examiner(options, kind), reference_(options.replay) {
  if (kind != FaultKind::kDiffers) return;
  result.ranking.emplace();
  if (options.reference == kOriginalReference) return;
  reference_.isolation.driver = reference_driver(options.reference);
  reference_.device.clear();
  reference_.emulates_subgroups = true;
}

// The first dispatch that differs may differ only by rounding, so that search goes on to rank all.
bool DispatchExaminer::is_done(bool is_late) const {
  return !result.faults.empty() && (kind() != FaultKind::kDiffers || is_late);
}

bool DispatchExaminer::uses_original(const Capture& capture) const {
  return kind() == FaultKind::kDiffers && capture.replaced &&
         (options_.reference.empty() || options_.reference == kOriginalReference);
}

DispatchVerdict DispatchExaminer::judge(const CaptureFolder& folder) const {
  const bool with_original = uses_original(folder.capture());
  DispatchVerdict verdict =
      judge_dispatch({kind(), with_original ? with_original_shader(folder) : folder,
                      with_original ? options_.replay : reference_, options_.check});
  if (verdict.kind == DispatchVerdict::kFaulty && kind() == FaultKind::kDiffers)
    verdict.reason = strf("{} gives another output from the same inputs: {}",
                          with_original ? "the application's own shader" : "the reference driver",
                          verdict.reason);
  return verdict;
}

void DispatchExaminer::take_dispatch(const Watched& dispatch) {
  if (is_done(false) || !dispatch->is_selected || !dispatch->capture) return;
  const Capture& capture = dispatch->capture->capture();
  if (kind() == FaultKind::kHang) {
    const bool is_stuck = std::ranges::count(capture.notes, kStuckNote) > 0;
    if (capture.lost_device)
      take(*dispatch,
           {DispatchVerdict::kFaulty, is_stuck ? "it was still running when --timeout had passed"
                                               : "it was running when the device was lost"});
  } else if (capture.lost_device) {
    result.skip(dispatch->name, kLostDeviceReason);
  } else {
    if (kind() == FaultKind::kDiffers && options_.reference.empty() && !uses_original(capture) &&
        capture.device.driver_name == "llvmpipe")
      result.notes.add(
          "the application runs on lavapipe, which is the reference too, so a fault of "
          "that driver cannot show; --reference names another");
    const auto [verdict, is_new] = verdicts_.try_emplace(contents_key(capture));
    if (is_new) verdict->second = judge(*dispatch->capture);
    take(*dispatch, verdict->second);
  }
}

void DispatchExaminer::take(const WatchedDispatch& dispatch, const DispatchVerdict& verdict) {
  if (verdict.kind == DispatchVerdict::kSkipped) return result.skip(dispatch.name, verdict.reason);
  ++result.examined;
  if (result.ranking && (verdict.nmse > 0 || verdict.kind == DispatchVerdict::kFaulty))
    rank(dispatch.name, verdict);
  if (verdict.kind != DispatchVerdict::kFaulty || !result.faults.empty()) return;
  Fault& fault = add_fault(dispatch, verdict.reason);
  fault.found.binding = verdict.binding;
  if (!uses_original(dispatch.capture->capture())) return;
  fault.write_capture = [folder = dispatch.capture](const Path& destination) {
    write_alone(*folder, destination);
    write_file(destination / "original.spv", bytes_of(with_original_shader(*folder).spirv()));
  };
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

}  // namespace vkr
