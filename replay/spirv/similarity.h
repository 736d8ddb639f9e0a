// Measures how alike the code of two modules is, whatever their ids and debug information.
#pragma once

#include "common/spirv/module.h"

namespace vkr::spirv {

// Counts a module's instructions by their opcode, the opcode before it, their type and their
// literal values.
class CodeProfile {
 public:
  explicit CodeProfile(const Module& module);

  // The share of the instructions that only one of the two has, from 0 to 1.
  double distance_to(const CodeProfile& other) const;

 private:
  std::vector<std::pair<uint64_t, uint32_t>> counts_;  // Sorted by the hash of what is counted.
};

}  // namespace vkr::spirv
