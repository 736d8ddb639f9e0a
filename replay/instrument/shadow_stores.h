// Rewrites a shader to repeat its stores in a second, shadow binding. The shadow shows which bytes
// the shader writes, even where the real buffer already held the same values.
#pragma once

#include <functional>

#include "common/format/shader.h"

namespace vkr {

// Whether a binding's stores can be observed only through add_shadow_stores(). A binding that the
// shader never reads needs no shadow, because another buffer can simply be bound in its place.
inline bool needs_shadow(const spirv::Resource& resource) {
  return resource.set != kAddressedSet && resource.access.written && resource.access.read &&
         !resource.access.escapes;
}

// The accesses that leave a mark in the shadow binding.
enum class Shadowed { kStores, kIntegerStores, kLoads };

// Returns the shader with those accesses to the `chosen` bindings repeated as stores, in the
// binding whose number is `binding_offset` higher. Only kStores works for images. If there are
// `places`, only the accesses at those indices of Module::instructions() are repeated.
Shader add_shadow_stores(const Shader& shader, uint32_t binding_offset, Shadowed accesses,
                         const std::function<bool(const spirv::Resource&)>& chosen,
                         const std::set<size_t>& places = {});

}  // namespace vkr
