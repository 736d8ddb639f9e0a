// `vkreplay export`: writes a reproducer that needs only the Vulkan loader.
#pragma once

#include "replay/find/export/reduce.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct ExportRequest : ReduceOptions {
  Path path;
  Path output;
  bool reduces = false;
  bool skips_sanitize = false;
};

ExportResult export_capture(ExportRequest request, CaptureStore& store);

}  // namespace vkr::commands
