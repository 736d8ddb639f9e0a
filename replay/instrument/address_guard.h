// Rewrites a shader that follows device addresses so that it can follow none that is not ours.
#pragma once

#include "common/format/shader.h"

namespace vkr {

struct AddressGuard {
  struct Window {
    uint64_t address = 0;
    uint64_t size_bytes = 0;
    uint64_t shadow = 0;  // If not 0: where each store into the window is repeated.
  };

  // An access outside every window goes to this memory instead, from byte kSpareOffset on. Its
  // first word is then set to 1, and its third and fourth to the address.
  static constexpr uint64_t kSpareOffset = 256;
  static constexpr uint64_t kReportBytes = 1 << 20;

  std::vector<Window> windows;
  uint64_t report = 0;
};

Shader guard_addresses(const Shader& shader, const AddressGuard& guard);

}  // namespace vkr
