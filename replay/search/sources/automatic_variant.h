// Prepares a variant that vkreplay has made up itself.
#pragma once

#include "replay/source/variant.h"

namespace vkr {

// Drops the settings that change nothing and sorts the others, so that equal variants have equal
// labels. Returns nothing if the variant's constants make no sense for the shader.
std::optional<VariantSpec> normalized(VariantSpec spec, const Shader& captured);

}  // namespace vkr
