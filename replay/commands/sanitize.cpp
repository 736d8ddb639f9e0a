#include "replay/commands/sanitize.h"

#include "replay/check/sanitize/find_faults.h"
#include "replay/store/each_capture.h"

namespace vkr::commands {

PerCapture<SanitizeResult> sanitize(const AnalysisRequest& request, CaptureStore& store) {
  const SetVariants set(store.open_each_step(request.path), {request.variant}, request.selector,
                        request.replay);
  return for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    return find_faults(folder, maker, request);
  });
}

}  // namespace vkr::commands
