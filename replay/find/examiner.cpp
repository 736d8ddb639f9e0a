#include "replay/find/examiner.h"

#include <algorithm>

#include "replay/application/captures/derived_capture.h"

namespace vkr {

void Examination::skip(const DispatchName& dispatch, const std::string& reason, uint64_t count) {
  const auto known = std::ranges::find_if(skipped, [&](const SkippedDispatches& one) {
    return std::tie(one.name, one.shader, one.groups, one.reason) ==
           std::tie(dispatch.name, dispatch.shader, dispatch.groups, reason);
  });
  if (known != skipped.end())
    known->count += count;
  else
    skipped.push_back({dispatch.name, dispatch.shader, dispatch.groups, count, reason});
}

Fault& Examiner::add_fault(const WatchedDispatch& dispatch, const std::string& reason) {
  Fault& fault = result.faults.emplace_back(Fault{{dispatch.name, kind_, reason}});
  if (dispatch.capture && !lacks_large_inputs(dispatch.capture->capture()))
    fault.write_capture = [capture = dispatch.capture](const Path& destination) {
      write_alone(*capture, destination);
    };
  return fault;
}

bool Examiner::has_enough_faults() const {
  constexpr size_t kMaxFaults = 5;
  return result.faults.size() >= (options_.kind ? 1 : kMaxFaults);
}

}  // namespace vkr
