// Validates, assembles and disassembles SPIR-V with the linked SPIRV-Tools library. That library
// may be older than the module.
#pragma once

#include <optional>
#include <string>

#include "common/base/bytes.h"

namespace vkr::spirv {

// Returns false if the module declares a version, a capability or an extended instruction set that
// the library does not know.
bool is_known_to_tools(const Words& words);

// Validates the module under Vulkan's rules, and returns the first error if there is one. Every
// block layout is accepted.
std::optional<std::string> find_fault(const Words& words);

// Both functions keep the numbers of ids, so a round trip gives the same instructions back.
// `source` names the input in errors.
std::string disassemble(const Words& words, const std::string& source);
Words assemble(const std::string& text, uint32_t version, const std::string& source);

}  // namespace vkr::spirv
