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

// Whether the module declares an extension that the library does not know. Such an extension may
// add instructions and operands with no new capability.
bool has_unknown_extension(const Words& words);

// Sets the language of each OpSource to Unknown. The language has no effect, and new ones are added
// with no capability or extension, so a validator takes a valid one for an error.
Words without_source_language(const Words& words);

// Validates the module under Vulkan's rules, and returns the first error if there is one. Every
// block layout and source language is accepted, and so are the execution modes of unknown
// extensions.
std::optional<std::string> find_fault(const Words& words);

// Both functions keep the numbers of ids, so a round trip gives the same instructions back.
// A capability, an execution mode or a source language that the library does not know is written as
// a number, such as !6023. If the module has anything else that is unknown, there is no text.
std::optional<std::string> disassemble(const Words& words);
// `source` names the input in errors.
Words assemble(const std::string& text, uint32_t version, const std::string& source);

}  // namespace vkr::spirv
