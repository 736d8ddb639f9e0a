// Carries the names of a shader's interface from SPIR-V that has them to SPIR-V that was stripped.
#pragma once

#include <map>

#include "common/spirv/interface.h"

namespace vkr::spirv {

struct Names {
  // By set and binding. A binding that is declared several times has several names, and the first
  // is the one to show. No list is empty.
  std::map<std::pair<uint32_t, uint32_t>, std::vector<std::string>> bindings;
  std::map<uint32_t, std::string> spec_constants;  // By id.
  std::map<uint64_t, std::string> push_constants;  // By byte offset.

  bool empty() const {
    return bindings.empty() && spec_constants.empty() && push_constants.empty();
  }
};

Names names_in(const Interface& interface);
// Names what has no name yet. A name that the interface gives to something else is not used.
void fill_in_names(Interface& interface, const Names& names);

}  // namespace vkr::spirv
