// Marks an application's output in a message, so that it can be kept out of files.
#pragma once

namespace vkr {

// The rest of the message is the end of the application's output.
constexpr const char* kApplicationOutput = ". Its output ended with:\n";

}  // namespace vkr
