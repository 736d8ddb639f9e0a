// `vkreplay pgo`: tries the compiler hints that a shader's branch profile suggests.
#pragma once

#include "replay/search/hint_search.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct PgoRequest : HintSearchOptions {
  Path path;
  Path output;  // For the best SPIR-V. If empty, it is pgo.spv in the capture.
};

PerCapture<PgoResult> pgo(const PgoRequest& request, CaptureStore& store);

}  // namespace vkr::commands
