// Searches a space of variants for the fastest one that is right, on one capture.
#pragma once

#include "replay/compare/compare_variants.h"
#include "replay/store/capture_store.h"
#include "replay/tuning/space.h"

namespace vkr {

struct TuneOptions {
  SpaceSpec space;
  ComparisonOptions comparison;
  size_t max_candidates = 200;
  bool restart = false;  // Do not resume an interrupted search.
  bool keep_history = true;
  bool allow_suspect = false;  // A suspect variant may win.
};

TuneResult tune_capture(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                        const TuneOptions& options);

}  // namespace vkr
