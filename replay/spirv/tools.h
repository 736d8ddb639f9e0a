// The linked SPIRV-Tools, which may be older than the module.
#pragma once

#include <optional>
#include <string>

#include "common/base/bytes.h"

namespace vkr::spirv {

// False if the module declares a version, a capability or an instruction set that they do not know.
bool is_known_to_tools(const Words& words);

// What is wrong with the module under Vulkan's rules, if anything. Any block layout passes.
std::optional<std::string> find_fault(const Words& words);

// Ids keep their numbers, so that disassemble() and assemble() give the same instructions back.
std::string disassemble(const Words& words, const std::string& source);
Words assemble(const std::string& text, uint32_t version, const std::string& source);

}  // namespace vkr::spirv
