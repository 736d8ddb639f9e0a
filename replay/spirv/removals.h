// Some applications remove an extension from their SPIR-V at run time, if the device lacks it.
// These functions find what was removed, and remove the same from a recompiled shader.
#pragma once

#include <compare>
#include <set>

#include "common/base/bytes.h"

namespace vkr::spirv {

// Something that is removed wherever a module has it. It names no id, so it applies to an edited
// shader too.
struct Removal {
  uint32_t opcode = 0;
  // Which instructions with that opcode are meant:
  //   OpCapability, OpExtension        those with these operands
  //   OpExecutionMode, OpDecorate, ... those with this mode or decoration
  //   OpCooperativeMatrixLoadTensorNV  the instructions stay, and lose the operand of this bit
  // If it is empty, all of them are meant.
  Words which;

  auto operator<=>(const Removal&) const = default;  // NOLINT(modernize-use-nullptr)
};
using Removals = std::set<Removal>;

// Returns what the application has removed from `compiled` to get `captured`: capabilities and
// extensions, and with them execution modes, decorations, instructions and operands that only
// extensions define. If the two differ in other ways too, only removals that cannot change what a
// shader computes are returned.
Removals find_removals(const Words& captured, const Words& compiled);

// Whether every removal is known to leave what a shader computes unchanged. Otherwise the compiled
// shader may just as well be another variant of the captured one, which uses one more extension.
bool keep_meaning(const Removals& removals);

Words apply_removals(const Words& words, const Removals& removals);

}  // namespace vkr::spirv
