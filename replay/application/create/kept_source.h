// Gives a created capture the source of its shader, as `vkreplay source` would.
#pragma once

#include "replay/model/result.h"
#include "replay/source/variant.h"

namespace vkr {

// `shader` is that of `created`, and was made as `spec` says. `base` is the source of the capture
// that `create` started from, or null. If the source cannot be kept, a note says why.
void keep_source(const CaptureFolder& created, const Shader& shader, const VariantSpec& spec,
                 const EditableSource* base, const std::string& given_compiler, Notes& notes);

}  // namespace vkr
