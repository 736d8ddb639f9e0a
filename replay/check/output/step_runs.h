// Checks and times the steps of a sequence one by one, in a worker.
#pragma once

#include "replay/model/run.h"
#include "replay/worker/replayer.h"

namespace vkr {

// If the check of several steps has failed, this adds to it which step is the first that differs.
void name_first_differing_step(const CaptureFolder& folder, const ReplayOptions& replay,
                               const CheckOptions& options, OutputCheck& check);

// `program` must have passes.
std::vector<StepRun> time_each_step(Replayer& replayer, const Program& program);

}  // namespace vkr
