// The man page and the completion script for bash, made from the table of commands.
#pragma once

#include "replay/front/options/command.h"

namespace vkr::cli {

std::string man_page(const std::vector<options::Command>& commands);
std::string bash_completion(const std::vector<options::Command>& commands);

}  // namespace vkr::cli
