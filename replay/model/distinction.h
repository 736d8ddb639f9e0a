// Tells dispatches apart that differ only in their push constants.
#pragma once

#include "replay/model/result.h"

namespace vkr {

// "push8=512, push12=64": words of the push constants, by their byte offsets, that tell them from
// each of the others. All are in hexadecimal.
std::vector<std::string> push_differences(const std::string& pushed,
                                          const std::vector<std::string>& others);
// ", push8=512", if one of the others has the same shader and grid. Otherwise it is empty.
std::string distinction(const CaptureIdentity& capture, const std::vector<CaptureIdentity>& others);

}  // namespace vkr
