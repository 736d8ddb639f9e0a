// `vkreplay try`: measures a variant inside the application.
#pragma once

#include "replay/application/trial.h"
#include "replay/compare/compare_set.h"

namespace vkr::commands {

struct TryRequest {
  CompareRequest compare;  // With one variant at most.
  TrialOptions trial;      // Its driver, threshold and input are set later.
  uint64_t rounds = 8;
  Path keep;  // A folder in which to leave the files for VKREPLAY_REPLACE.
};

TryResult try_variant(const TryRequest& given, CaptureStore& store);

}  // namespace vkr::commands
