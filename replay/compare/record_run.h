// Keeps a comparison in its capture's history, with the edits that it ran.
#pragma once

#include "replay/model/history.h"
#include "replay/source/variant.h"
#include "replay/store/capture_store.h"

namespace vkr {

// These set the result's history number. If the run cannot be stored, they add a note instead.
void record_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                const std::vector<VariantSpec>& variants, Comparison& result);
void record_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                const VariantSpec& best, TuneResult& result);
// Keeps the result of `try` in the history of one of its captures. It only adds the note.
void record_run(const CaptureSet& set, const CaptureFolder& folder, VariantMaker& maker,
                const VariantSpec& variant, TryResult& result);

}  // namespace vkr
