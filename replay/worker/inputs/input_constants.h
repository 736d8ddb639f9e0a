// Lists the derived inputs that change a size, a flag, a float constant or the size of the images.
#pragma once

#include "replay/spirv/analysis/value_uses.h"
#include "replay/worker/inputs/input_plan.h"

namespace vkr {

// The push constants, or a buffer that the shader only reads.
struct ConstantBlock {
  const BlockUses* uses = nullptr;
  const View* view = nullptr;  // Null for the push constants.
  Bytes bytes;                 // These include all of its members that are not arrays.
};

struct ConstantInputs {
  // The first of each kind try each constant once, and so are the more useful.
  std::vector<DerivedInput> first_sizes;
  std::vector<DerivedInput> later_sizes;
  // These are all guarded.
  std::vector<DerivedInput> first_guarded;
  std::vector<DerivedInput> later_guarded;
  bool has_fixed_sizes = false;   // Some may become part of an index, and are not made smaller.
  bool has_fixed_values = false;  // Other constants may become an index.
};

// `images` are the views of images that the shader uses.
ConstantInputs list_constant_inputs(const Capture& capture, const Shader& captured,
                                    const std::vector<ConstantBlock>& blocks,
                                    const std::vector<const View*>& images);

}  // namespace vkr
