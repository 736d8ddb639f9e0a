#include "replay/commands/tune.h"

#include <algorithm>

#include "replay/jobs/each_capture.h"

namespace vkr::commands {

PerCapture<TuneResult> tune(const TuneRequest& request, CaptureStore& store) {
  // Macros apply to the edited source, so the search is only for captures that have source.
  VariantSpec base = request.space.base;
  if (base.empty() && std::ranges::count(request.space.parameters, SpaceSpec::kDefine,
                                         &SpaceSpec::Parameter::kind) > 0)
    base.source = VariantSpec::kEdited;
  const SetVariants set(store.open(request.path), {base}, request.selector,
                        request.comparison.replay.compiler);
  return for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    return tune_capture(set.captures(), folder, maker, request);
  });
}

}  // namespace vkr::commands
