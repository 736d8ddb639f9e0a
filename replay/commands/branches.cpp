#include "replay/commands/branches.h"

#include "replay/inspect/count_branches.h"
#include "replay/store/each_capture.h"

namespace vkr::commands {

PerCapture<BranchesResult> branches(const AnalysisRequest& request, CaptureStore& store) {
  const SetVariants set(store.open_each_step(request.path), {request.variant}, request.selector,
                        request.replay);
  return for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    return count_branches(folder, maker, request);
  });
}

}  // namespace vkr::commands
