#pragma once

#include <functional>

#include "common/format/shader.h"
#include "replay/gpu/bindings.h"

namespace vkr {

// A descriptor for a view, or (for null) for an element of an array of buffers that the application
// left empty and so must not use.
using Locate = std::function<gpu::Descriptor(const View*)>;

// The bindings that `shader` uses.
std::vector<gpu::Binding> plan_bindings(const Capture& capture, const Shader& shader,
                                        const Locate& locate);

// For each region, some of its bytes.
using Coverage = std::vector<RangeSet>;

// The bytes that `shader` can reach through bindings with this kind of access.
Coverage reach(const Capture& capture, const Shader& shader, bool spirv::Access::*kind);

// "byte 64 of set 0 binding 2 (data_d)", for a byte of a region.
std::string describe_place(const Capture& capture, const Shader& shader, size_t region,
                           uint64_t offset);

}  // namespace vkr
