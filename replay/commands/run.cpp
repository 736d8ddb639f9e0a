#include "replay/commands/run.h"

#include "replay/inspect/stats/isa_writer.h"
#include "replay/store/each_capture.h"

namespace vkr::commands {

RunResult run(const RunRequest& request, CaptureStore& store) {
  IsaWriter isa(request.isa);
  const SetVariants set(
      request.variant.empty() ? store.open(request.path) : store.open_each_step(request.path),
      {request.variant}, request.selector, request.replay);
  const bool is_set = set.captures().is_set;
  if (!request.rgp.empty() && is_set)
    throw Error::bad_input("--rgp takes one capture, and {} is none", request.path.string());
  RunResult result{for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    RunOptions options = static_cast<const RunOptions&>(request);
    if (!options.dump_outputs.empty() && is_set) options.dump_outputs /= folder.path().filename();
    CaptureRun one = run_capture(folder, maker, options);
    isa.add(one.compiled, strf("{}, {}", one.capture.name, request.variant.label()));
    return one;
  })};
  result.isa_file = isa.finish(result, result.top_notes());
  return result;
}

}  // namespace vkr::commands
