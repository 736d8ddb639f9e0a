// Checks rules of Vulkan and SPIR-V that a shader can break while it still gives the right output
// on one driver.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

struct Finding {
  std::string kind;  // index, range, alignment, layout or limit.
  std::string message;
  spirv::SourceLine where;
  std::optional<size_t> place;
  // From a run.
  std::optional<uint32_t> value;  // The index, or the bytes.
  std::optional<uint32_t> limit;
  std::optional<Groups> invocation;
  uint64_t count = 0;
  bool permitted = false;  // By robust buffer access.
};

// Applies the checks that need neither a run nor a device.
std::vector<Finding> find_broken_rules(const Analysis& analysis);

}  // namespace vkr
