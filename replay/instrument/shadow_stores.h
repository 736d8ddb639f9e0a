#pragma once

#include "common/format/shader.h"

namespace vkr {

// Whether a binding's stores can be watched only by add_shadow_stores(). One that the shader never
// reads can simply be given another buffer.
inline bool needs_shadow(const spirv::Resource& resource) {
  return resource.set != kAddressedSet && resource.access.written && resource.access.read &&
         !resource.access.escapes;
}

// The shader with each store to such a binding repeated in binding + `binding_offset`, which
// then shows what it writes, whatever the real buffer held.
Shader add_shadow_stores(const Shader& shader, uint32_t binding_offset);

}  // namespace vkr
