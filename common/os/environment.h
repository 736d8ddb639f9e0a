// This process's environment variables.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace vkr::os {

// Values by name. In a set of changes to an environment, an empty value removes the variable.
using Environment = std::map<std::string, std::string>;

// For callers that must tell an unset variable from an empty one.
std::optional<std::string> find_variable(const char* name);
// Returns an empty string if the variable is not set.
inline std::string variable(const char* name) { return find_variable(name).value_or(""); }
Environment all_variables();

// Sets each variable, or removes it if its value is empty. No other thread may be running.
void set_variables(const Environment& changes);

}  // namespace vkr::os
