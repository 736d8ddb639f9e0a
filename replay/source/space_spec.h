// The variants that a search may try, as the user or a description gives them.
#pragma once

#include "replay/source/variant.h"

namespace vkr {

// docs/tuning.md gives the forms of lists, ranges and formulas.
struct SpaceSpec {
  // A parameter of the kind kWorkgroupSize is named by workgroup_variable().
  enum Kind { kLet, kDefine, kSpec, kPush, kSubgroupSize, kWorkgroupSize, kRewrite };
  struct Parameter {
    Kind kind;
    Assignment assignment;
  };

  VariantSpec base;  // Its source.
  std::vector<Parameter> parameters;
  std::vector<Rewrite> rewrites;  // Those of one name are alternatives. The others combine.
  std::vector<std::string> constraints;
  std::string groups;  // Formulas, between commas.
  // For formulas, in place of the names that the shader has.
  spirv::Names names;
};

inline std::string workgroup_variable(size_t axis) {
  return std::string("workgroup_") + "xyz"[axis];
}

}  // namespace vkr
