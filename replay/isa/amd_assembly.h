// AMD assembly, as RADV prints it.
#pragma once

#include <string>
#include <vector>

namespace vkr::measure {

// Where LLVM does not know the chip, RADV gives its own IR under the name "Assembly".
bool is_real_assembly(const std::string& text);

// How many instructions of each kind the code has, loops aside. Empty if it is not AMD's.
std::vector<std::pair<std::string, size_t>> instruction_mix(const std::string& assembly);

// A unified diff in which the numbers of registers and blocks do not count; empty if that is all.
std::string isa_diff(const std::string& before, const std::string& after);

}  // namespace vkr::measure
