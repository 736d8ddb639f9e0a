// Rewrites a shader that uses buffer device addresses, so that it can access only the memory that
// the replay has allocated for it.
#pragma once

#include "common/format/shader.h"

namespace vkr {

struct AddressGuard {
  // A range of device addresses that the shader may access.
  struct Window {
    uint64_t address = 0;
    uint64_t size_bytes = 0;
    // If this is not 0, each store into the window is repeated at the same offset from this
    // address.
    uint64_t shadow = 0;
  };

  // An access outside every window is redirected to the report memory, at byte kSpareOffset. The
  // first word of that memory is then set to 1, and its third and fourth words to the stray
  // address.
  static constexpr uint64_t kSpareOffset = 256;
  static constexpr uint64_t kReportBytes = 1 << 20;

  std::vector<Window> windows;
  // The device address of the report memory, which has kReportBytes bytes.
  uint64_t report = 0;
};

Shader guard_addresses(const Shader& shader, const AddressGuard& guard);

}  // namespace vkr
