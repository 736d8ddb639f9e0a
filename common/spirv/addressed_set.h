// The pseudo descriptor set for buffers that are reached through device addresses.
#pragma once

#include <cstdint>

namespace vkr {

// Buffers that a shader reaches through device addresses have no descriptor. They are listed like
// descriptors all the same, with this number in place of a descriptor set.
constexpr uint32_t kAddressedSet = UINT32_MAX;

}  // namespace vkr
