// Finds a shader's accesses to images and texel buffers by integer coordinates, and emits the
// bounds that those coordinates must stay below.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

struct TexelAccess {
  size_t place = 0;
  // The id of the image. For an atomic operation, it is the id of a pointer to the image.
  uint32_t image = 0;
  // The declaration of the image's type.
  spirv::Instruction type;
  // The ids of the operands. All but the first may be 0.
  uint32_t coordinate = 0;
  uint32_t level = 0;
  uint32_t offset = 0;
  bool read = false;
  bool written = false;
  std::string name;
  // The binding, in words that do not depend on the shader's own names and ids.
  std::string memory;
};

// Leaves out the blocks that constant conditions make unreachable. An access through a sampler is
// not included, because the sampler's address mode defines it.
std::vector<TexelAccess> find_texel_accesses(const Analysis& analysis);

struct TexelBound {
  const char* axis;  // Such as "x", "layer" or "mip level".
  // The ids of a coordinate, and of the size that it must stay below.
  uint32_t value;
  uint32_t limit;
  bool permitted;  // Vulkan defines the result of an access beyond it.
};

// Emits code that must run before the access. It returns no bounds for an image without a size.
std::vector<TexelBound> emit_texel_bounds(Instrumenter& instrumenter, const Analysis& analysis,
                                          const Capture& capture, const TexelAccess& access);

}  // namespace vkr
