// Writes the main.cpp of a reproducer, with its shaders and its data.
#pragma once

#include "replay/worker/replayer.h"

namespace vkr {

// Writes them to `folder`, for the dispatches as `replayer` runs them. `max_nmse` is the error that
// the program allows in floats. Throws, naming the cause, for what the program cannot express.
void write_program(Replayer& replayer, const Shader& captured, std::optional<double> max_nmse,
                   const Path& folder);

}  // namespace vkr
