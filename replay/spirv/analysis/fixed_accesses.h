// Finds the buffers in which a shader accesses the same bytes whatever its memory holds. Only its
// constants and its grid then decide which bytes those are.
#pragma once

#include <map>

#include "common/format/shader.h"

namespace vkr {

struct FixedAccesses {
  bool reads = true;
  bool writes = true;
};

// The key is a set and a binding. Only single storage and uniform buffers have an entry.
std::map<std::pair<uint32_t, uint32_t>, FixedAccesses> find_fixed_accesses(const Shader& shader);

}  // namespace vkr
