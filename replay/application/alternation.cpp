#include "replay/application/alternation.h"

namespace vkr {

Alternation::Alternation(uint32_t turns) : turns_(turns) {
  for (uint32_t turn = 0; turn < turns; ++turn) make_folders(folder(turn));
}

ProfiledRun Alternation::run(process::ApplicationRun application) {
  application.request["VKREPLAY_REPLACE"] = root_.path().string();
  application.request["VKREPLAY_ALTERNATE"] = strf("{},{}", turns_, runs_++);
  return run_profiled_or_throw(application, true, "the variants");
}

}  // namespace vkr
