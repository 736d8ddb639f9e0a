// Counts and compares the instructions in AMD GPU assembly, as RADV prints it.
#pragma once

#include <string>
#include <vector>

namespace vkr::isa {

// Returns false if `text` is not a disassembly. If LLVM does not know the GPU, RADV returns its own
// IR under the name "Assembly".
bool is_real_assembly(const std::string& text);

// Counts the instructions of each kind. An instruction in a loop counts once. Returns an empty list
// if the text is not AMD assembly.
std::vector<std::pair<std::string, size_t>> instruction_mix(const std::string& assembly);

// Returns a unified diff that ignores the numbers of registers and basic blocks. It is empty if
// nothing else differs.
std::string isa_diff(const std::string& before, const std::string& after);

}  // namespace vkr::isa
