// `vkreplay info`: shows what a capture holds.
#pragma once

#include "replay/model/info.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

PerCapture<CaptureInfo> info(const Path& path, CaptureStore& store);

}  // namespace vkr::commands
