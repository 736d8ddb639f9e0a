// Runs an application while the layer lets several folders of replacements take turns. The folders
// are then measured with the application's own overlap, and under the same clocks.
#pragma once

#include "replay/application/profiled_run.h"
#include "replay/timing/dispatch_classes.h"
#include "replay/timing/segments.h"

namespace vkr {

class Alternation {
 public:
  // Makes an empty folder for each turn.
  explicit Alternation(uint32_t turns);

  Path folder(uint32_t turn) const { return root_.path() / strf("{}", turn); }
  // Each run starts with another turn than the one before. Throws if the run fails.
  ProfiledRun run(process::ApplicationRun application);

 private:
  ScratchFolder root_;
  uint32_t turns_;
  uint32_t runs_ = 0;
};

}  // namespace vkr
