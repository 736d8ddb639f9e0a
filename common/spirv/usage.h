// Finds, from the code alone, how an entry point may access each global variable.
#pragma once

#include <unordered_map>

#include "common/spirv/pointers.h"

namespace vkr::spirv {

struct Access {
  bool used = false;
  bool read = false;
  bool written = false;
  bool atomic = false;
  // True if a pointer into the variable is passed somewhere that the analysis cannot follow. `read`
  // and `written` then assume the worst.
  bool escapes = false;
  // True if the shader queries the length of the variable's runtime array, with OpArrayLength.
  bool measured = false;

  Access& operator|=(const Access& other);
};

struct Usage {
  std::unordered_map<uint32_t, Access> variables;
  // Maps each global variable, and each pointer or storage image that is derived from one, to that
  // variable.
  std::unordered_map<uint32_t, uint32_t> roots;
  // True if the shader converts a number to a pointer, or loads a pointer from memory that the
  // application fills.
  bool follows_device_addresses = false;
};

Usage find_usage(const Module& module, uint32_t entry_function);

}  // namespace vkr::spirv
