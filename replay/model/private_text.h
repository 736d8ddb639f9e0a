// Removes what is private from text that goes into a file or into JSON: an application's arguments
// and its output, and home directories.
#pragma once

#include "replay/model/fields.h"

namespace vkr {

// Cuts the application's output from a message, and shortens home directories.
std::string shareable_text(const std::string& text);

// Takes a `vkreplay capture` command, and leaves of the application its name and "ARGUMENTS".
std::string shareable_command(const std::string& capture_command);

// The key "capture", for such a command. Only text for the terminal shows the whole command.
void capture_command_key(Fields& f, std::string& capture_command);

}  // namespace vkr
