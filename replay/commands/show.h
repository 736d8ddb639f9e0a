// `vkreplay show`: prints the values in the bindings of a capture.
#pragma once

#include "replay/inspect/values/show_values.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct ShowRequest : ShowOptions {
  Path path;
};

PerCapture<ShowResult> show(const ShowRequest& request, CaptureStore& store);

}  // namespace vkr::commands
