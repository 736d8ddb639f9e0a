// The hints that SPIR-V can give to a driver's compiler about one branch or loop.
#pragma once

#include "common/base/enum_names.h"

namespace vkr {

enum class HintKind { kWeights, kFlatten, kKeepBranch, kUnroll, kKeepLoop };
inline EnumNames names_of(HintKind) {
  return {"weights", "flatten", "keep-branch", "unroll", "keep-loop"};
}

// The hint's GLSL attribute in GL_EXT_control_flow_attributes. It is empty for branch weights,
// which only SPIR-V can express.
inline std::string hint_attribute(HintKind kind) {
  return EnumNames{"", "[[flatten]]", "[[dont_flatten]]", "[[unroll]]", "[[dont_unroll]]"}.at(
      static_cast<size_t>(kind));
}

}  // namespace vkr
