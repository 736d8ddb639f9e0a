// Searches a space of variants for the fastest one that is right, on one capture.
#pragma once

#include "replay/search/capture_search.h"
#include "replay/store/capture_store.h"

namespace vkr {

struct TuneOptions : SearchOptions {
  bool keep_history = true;
};

TuneResult tune_capture(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                        const TuneOptions& options);

}  // namespace vkr
