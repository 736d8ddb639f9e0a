// `vkreplay history`: lists a capture's earlier comparisons, or shows one in full.
#pragma once

#include "replay/model/history.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct HistoryRequest {
  Path path;
  std::optional<uint64_t> show;  // The number of the one run to give in full.
};

PerCapture<CaptureHistory> history(const HistoryRequest& request, CaptureStore& store);

}  // namespace vkr::commands
