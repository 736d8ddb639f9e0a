// For each id, the instructions that use it.
#pragma once

#include "common/spirv/module.h"

namespace vkr::spirv {

// Only instructions in functions count, and debug information does not.
class Users {
 public:
  explicit Users(const Module& module) {
    bool in_function = false;
    for (const Instruction& instruction : module.instructions()) {
      in_function = in_function || instruction.op() == spv::OpFunction;
      if (in_function)
        for (const uint32_t id : module.used_ids(instruction)) users_[id].push_back(instruction);
    }
  }

  // In the module's order, and once for each operand that is the id.
  std::span<const Instruction> of(uint32_t id) const {
    const auto found = users_.find(id);
    return found != users_.end() ? std::span(found->second) : std::span<const Instruction>();
  }

 private:
  std::unordered_map<uint32_t, std::vector<Instruction>> users_;
};

}  // namespace vkr::spirv
