#include "replay/find/nan_examiner.h"

#include "replay/find/allocation_bytes.h"
#include "replay/find/verdicts.h"

namespace vkr {

void NanExaminer::take_event(const TraceEvent& event) {
  if (const auto* batch = std::get_if<TracedBatch>(&event)) device_ = batch->device;
}

void NanExaminer::take_dispatch(const Watched& dispatch) {
  if (is_done(false)) return;
  if (dispatch->is_selected && dispatch->capture) {
    const Capture& capture = dispatch->capture->capture();
    if (capture.lost_device)
      result.skip(dispatch->name, kLostDeviceReason);
    else if (!capture.position->may_have_stored_nan)
      ++result.examined;
    else if (lacks_large_inputs(capture))
      suspect_ = dispatch;
    else
      judge(*dispatch);
  }
  if (dispatch->outline) devices_[device_].add(*dispatch);
}

void NanExaminer::judge(const WatchedDispatch& dispatch) {
  const Capture& capture = dispatch.capture->capture();
  awaited_.erase(capture.shader);
  const DispatchVerdict verdict =
      judge_dispatch({FaultKind::kNan, *dispatch.capture, options_.replay, options_.check,
                      options_.with_infinities});
  if (verdict.kind == DispatchVerdict::kSkipped) return result.skip(dispatch.name, verdict.reason);
  ++result.examined;
  if (verdict.kind == DispatchVerdict::kClean) return;
  FoundDispatch& found = add_fault(dispatch, verdict.reason).found;
  found.binding = verdict.binding;
  const auto [region, offset] = verdict.place;
  if (verdict.kind == DispatchVerdict::kFaulty || region >= capture.regions.size()) return;
  lacks_origin_ = !dispatch.outline;
  if (lacks_origin_) return;
  Coverage byte(capture.regions.size());
  byte[region].add({offset, offset + 1});
  for (const auto& [allocation, bytes] : bytes_in_allocations(capture, byte)) {
    const Origin origin = devices_[device_].origin_of(
        allocation, bytes.begin()->begin,
        !capture.regions[region].image &&
            (capture.regions[region].memory_properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0,
        footprints_);
    found.reason += ". " + origin.text;
    found.earlier = origin.dispatch;
  }
}

bool NanExaminer::asks_for_run(Watch& next, const Path& trace) const {
  if (!suspect_ && !lacks_origin_) return false;
  // The NaN may turn out to have been in the inputs, and only a trace shows what wrote those.
  next.trace = trace;
  if (suspect_) next.whole_suspects.insert(suspect_->capture->capture().shader);
  return true;
}

void NanExaminer::finish() {
  constexpr const char* kReason =
      "a dispatch of it left a NaN in its output, and could not be captured with its inputs in "
      "another run";
  if (!result.faults.empty()) return;
  if (suspect_) result.skip(suspect_->name, kReason);
  for (const std::string& shader : awaited_) result.skip({shader, shader}, kReason);
}

}  // namespace vkr
