// Tells from the SPIR-V which specialization constants may change only the speed of a shader. A
// constant that could change what it computes must be left alone even if every test passes, because
// the inputs on which it matters may never come up in a test.
#pragma once

#include <map>

#include "common/format/shader.h"

namespace vkr {

struct ConstantRole {
  enum Kind {
    // Anything else, such as a number of iterations, a limit or a scale.
    kMeaning,
    // It decides which invocation does which work: it is a workgroup size, it multiplies or divides
    // an id, or it is the step of a loop. Sums may change their order with it.
    kDividesWork,
    // It is the length of an array in shared or private memory, and nothing is compared with it.
    kPadding,
    // It is a boolean in a shader that treats all values alike: one that reads only floats from
    // storage buffers, and never tests, clamps or rounds them. Random inputs then show whether the
    // two sides compute the same.
    kSwitch,
  };

  Kind kind = kMeaning;
  std::optional<size_t> workgroup_axis;
};

// By the constants' ids.
std::map<uint32_t, ConstantRole> find_constant_roles(const Shader& shader);

// Whether the constants that the shader derives from its specialization constants still make sense
// with `changed`: none has become 0, and each quotient that was exact still is. Otherwise a loop
// may never end, or a tile may not be covered.
bool keeps_derived_constants(const Shader& shader, const spirv::Specialization& changed);

}  // namespace vkr
