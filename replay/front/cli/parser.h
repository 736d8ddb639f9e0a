// Reads the command line by the table of commands. Only parser.cpp knows the library that parses
// it.
#pragma once

#include "replay/front/options/command.h"

namespace vkr::cli {

// Fills in the command's options and the invocation. Returns null after --help or --version.
const options::Command* parse(const std::vector<options::Command>& commands,
                              std::vector<std::string> arguments, options::Invocation& invocation);

}  // namespace vkr::cli
