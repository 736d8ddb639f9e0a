// The text of VKREPLAY_DESCRIPTORS, which names elements of descriptor arrays.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/base/range_set.h"

namespace vkr {

// Array elements, by set and binding.
using DescriptorList = std::map<std::pair<uint32_t, uint32_t>, RangeSet>;

// The text is a list of SET.BINDING:ELEMENT or SET.BINDING:FIRST-LAST, separated by commas.
DescriptorList parse_descriptor_list(std::string_view text);
std::string descriptor_list_text(const DescriptorList& list);

}  // namespace vkr
