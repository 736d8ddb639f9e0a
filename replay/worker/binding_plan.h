// Relates a shader's bindings to the views and regions of a capture.
#pragma once

#include <functional>

#include "common/format/shader.h"
#include "replay/gpu/bindings.h"

namespace vkr {

// Returns the descriptor for a view. A null view stands for an element of a buffer array that the
// application left unwritten, and that the shader therefore must not use.
using Locate = std::function<gpu::Descriptor(const View*)>;

// Returns the bindings that `shader` uses, with the descriptors that `locate` gives for the
// captured views.
std::vector<gpu::Binding> plan_bindings(const Capture& capture, const Shader& shader,
                                        const Locate& locate);

// Returns the bytes of all bindings to which `shader` has this kind of access, such as
// &spirv::Access::written.
Coverage accessible_bytes(const Capture& capture, const Shader& shader, bool spirv::Access::*kind);

// Describes a byte of a region for a message, such as "byte 64 of set 0 binding 2 (data_d)".
std::string describe_place(const Capture& capture, const Shader& shader, size_t region,
                           uint64_t offset);

}  // namespace vkr
