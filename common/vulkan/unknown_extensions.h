// Finds the extensions that are newer than the tables from vk.xml.
#pragma once

#include <string>
#include <vector>

namespace vkr {

// Returns a note for each of an application's device extensions that the tables do not have.
std::vector<std::string> unknown_extension_notes(const std::vector<std::string>& enabled);

}  // namespace vkr
