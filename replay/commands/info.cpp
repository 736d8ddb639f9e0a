#include "replay/commands/info.h"

#include "replay/inspect/describe_capture.h"
#include "replay/store/each_capture.h"

namespace vkr::commands {

PerCapture<CaptureInfo> info(const Path& path, CaptureStore& store) {
  return for_each_capture(store.open(path), &describe_capture);
}

}  // namespace vkr::commands
