// Writes the folder that VKREPLAY_REPLACE names, so that the layer runs a variant in an
// application.
#pragma once

#include "replay/jobs/set_variants.h"

namespace vkr {

// New code alone replaces every pipeline of the shader, as a rebuild would. New constants apply
// only to the captured pipelines, and a new grid or push constants only to the captured dispatches.
void write_replacements(const SetVariants& set, const VariantSpec& spec, const Path& folder);

}  // namespace vkr
