// Writes the raw bytes of a dispatch's outputs to files.
#pragma once

#include "replay/worker/replayer.h"

namespace vkr {

// Runs `program` once, and writes a file for each descriptor that it or `original` stores to.
// Returns the files' paths.
std::vector<std::string> dump_outputs(Replayer& replayer, const Program& original,
                                      const Program& program, const Path& folder);

}  // namespace vkr
