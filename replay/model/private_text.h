// Removes what is private from text that goes into a file or into JSON: an application's arguments
// and its output, the values of its data, and home directories.
#pragma once

#include "replay/model/fields.h"

namespace vkr {

// Cuts the application's output from a message, and shortens home directories.
std::string shareable_text(const std::string& text);

// The part of a message that quotes an element of an output, and a function that cuts each such
// part.
std::string output_values_text(uint64_t element, const std::string& actual,
                               const std::string& expected);
std::string without_output_values(const std::string& text);

// Takes a `vkreplay capture` command, and leaves of the application its name and "ARGUMENTS".
std::string shareable_command(const std::string& capture_command);

// The key "capture", for such a command. Only text for the terminal shows the whole command.
void capture_command_key(Fields& f, std::string& capture_command);

}  // namespace vkr
