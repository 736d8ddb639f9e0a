// Runs a shader that is instrumented for the race check as often as it takes to get a useful log.
#pragma once

#include "replay/check/sanitize/races/logger.h"
#include "replay/check/sanitize/shader_check.h"

namespace vkr::races {

struct Recording {
  EventLog log;
  Words groups;                 // The index in the grid of each workgroup of the log.
  bool lacks_accesses = false;  // The logged workgroups made more accesses than the log has.
  // Some of the written memory was not searched for workgroups that both touch it.
  bool lacks_memory = false;
};

// A small dispatch is logged whole, in one run. For a larger one, further runs find the workgroups
// that touch the same memory, and a last one logs those and some others.
Recording record_events(CheckContext& context, const LoggingShader& shader,
                        const ShaderSites& sites, uint32_t first_written);

}  // namespace vkr::races
