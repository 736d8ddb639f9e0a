// The start of a worker. Each program that sends requests calls this first in main().
#pragma once

#include <span>
#include <string>

namespace vkr {

// Returns only if the arguments are not those of a worker.
void become_worker_if_asked(std::span<const std::string> arguments);

}  // namespace vkr
