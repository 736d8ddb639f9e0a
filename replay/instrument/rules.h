// Checks rules of Vulkan and SPIR-V that a shader can break while it still gives the right output
// on one driver.
#pragma once

#include "replay/instrument/instrumenter.h"
#include "replay/model/finding.h"

namespace vkr {

// A broken rule at one instruction.
struct Finding {
  FindingKind kind = FindingKind::kIndex;
  std::string message;
  spirv::SourceLine where;
  std::optional<size_t> place;  // An index into the module's instructions.
  // The members below are set only by the checks that run the shader.
  std::optional<uint32_t> value;  // The index, or the byte offset, that broke the rule.
  std::optional<uint32_t> limit;
  std::optional<Groups> invocation;  // One invocation that broke it.
  uint64_t count = 0;
  bool permitted = false;  // Vulkan defines the result, as under robust buffer access.
  std::string subject;     // As in ReportedFinding.
  // The other access of a data race.
  std::optional<spirv::SourceLine> other_where;
  std::optional<Groups> other_invocation;
};

// Applies the checks that need neither a run nor a device.
std::vector<Finding> find_broken_rules(const Analysis& analysis);

}  // namespace vkr
