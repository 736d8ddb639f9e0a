// Joins the captures that the layer made of several dispatches into one sequence. It follows the
// contents of memory from step to step, keeps each value once, and finds what else wrote between
// the steps.
#pragma once

#include "replay/application/captures/accesses.h"

namespace vkr {

struct JoinedStep {
  const CaptureFolder* folder;
  Accesses accesses;
};

struct JoinOptions {
  uint32_t selected = 0;
  bool steps_are_context = false;
  bool keeps_all_bound_memory = false;
  // The steps need not follow each other. Whatever changed between them counts as a write.
  bool has_gaps = false;
};

// Throws, naming the cause, if the sequence cannot be reproduced. `destination` must be vacant.
void join_steps(const std::vector<JoinedStep>& steps, const JoinOptions& options,
                const Path& destination);

}  // namespace vkr
