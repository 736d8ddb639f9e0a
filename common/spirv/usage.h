// What an entry point can do to each global variable, from the code alone.
#pragma once

#include <unordered_map>

#include "common/spirv/module.h"

namespace vkr::spirv {

struct Access {
  bool used = false;
  bool read = false;
  bool written = false;
  bool atomic = false;
  // A pointer into the variable goes where we cannot follow; `read` and `written` assume the worst.
  bool escapes = false;
  bool measured = false;  // The length of its array is asked for.

  Access& operator|=(const Access& other);
};

struct Usage {
  std::unordered_map<uint32_t, Access> variables;
  // For each global variable and each pointer or storage image that is made from one: that
  // variable.
  std::unordered_map<uint32_t, uint32_t> roots;
  // The shader makes a pointer from a number, or loads one from memory that the application fills.
  bool follows_device_addresses = false;
};

Usage find_usage(const Module& module, uint32_t entry_function);

// That, or the result is a storage image or a pointer into one.
bool derives_access(const Module& module, const Instruction& instruction);
// Whether the result is a pointer into what word 3 points to.
bool derives_pointer(uint32_t op);
// For atomics that may change memory and return what it held. Word 3 is the pointer.
bool is_atomic_update(uint32_t op);
// For instructions that only read through word 3.
bool is_load(uint32_t op);
// For instructions that write through word 1 and have no result.
bool is_store(uint32_t op);

}  // namespace vkr::spirv
