// Finds where the device addresses that a shader uses come from, and how it accesses memory through
// them.
#pragma once

#include <unordered_set>

#include "common/spirv/types.h"
#include "common/spirv/usage.h"

namespace vkr::spirv {

struct AddressFlow {
  Access access;
  // The scalar type that is stored through addresses, or kUnknown if there are several.
  Scalar element = Scalar::kUnknown;
  // The ids of the variables that any part of an address may come from. When in doubt, a
  // variable is included.
  std::unordered_set<uint32_t> sources;
  // True if an address may also come from memory that is itself reached through an address.
  bool through_addresses = false;
};

AddressFlow trace_addresses(const Module& module, const Types& types);

}  // namespace vkr::spirv
