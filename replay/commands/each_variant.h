#pragma once

#include "replay/commands/result.h"
#include "replay/jobs/set_variants.h"

namespace vkr {

// As for_each_capture(), over those that the variants are for. Each maker has the edits of the set.
inline Result for_each_variant(
    const SetVariants& set,
    const std::function<Result(const CaptureFolder&, VariantMaker&)>& command) {
  Result result = for_each_capture(set.path(), set.paths(), [&](const CaptureFolder& folder) {
    return command(folder, *set.maker_for(folder));
  });
  add_notes(result.json, set.notes());
  return result;
}

}  // namespace vkr
