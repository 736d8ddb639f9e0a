// DIR/history/: a file for each comparison, with the edit that it ran.
#pragma once

#include "replay/commands/result.h"
#include "replay/variant/variant.h"

namespace vkr {

// Sets result["history"] to the run's number; or, where nothing can be written, adds a note.
void add_to_history(const CaptureFolder& folder, const char* command, VariantMaker& maker,
                    const std::vector<VariantSpec>& variants, Json& result);

struct HistoryRequest {
  Path path;
  std::optional<uint64_t> show;  // The one run to give in full.
};

Result history(const HistoryRequest& request);

}  // namespace vkr
