// Works on several captures at once, since a driver may take seconds to compile one pipeline.
//
// Each job has a thread and a worker, but only the job that has the *turn* runs. A job gives the
// turn away while its worker does nothing but compile, and takes it back before the worker uses the
// GPU. So the jobs need no locks, no timing is disturbed, and a lost GPU has one cause. Where
// nothing takes long to compile, the jobs run one after another in the usual worker.
#pragma once

#include <functional>
#include <optional>

#include "common/format/capture.h"

namespace vkr::process {

struct OverlappingJob {
  // Jobs for the same pipeline prefer the same worker, whose driver has compiled it.
  const Capture& capture;
  std::function<void()> run;
};

// Calls `next` whenever another job could start. Returns once it gives none and none is running.
// After a job has thrown, none is started, and the exception is thrown again. A job must not start
// an application.
void run_overlapping(const std::function<std::optional<OverlappingJob>()>& next);
// Starts `run(0)` to `run(count - 1)` in that order.
void run_overlapping(size_t count, const std::function<const Capture&(size_t)>& capture_of,
                     const std::function<void(size_t)>& run);

// Ends the usual worker and those of the jobs, so that they hold none of the GPU's memory.
void stop_workers();

// The rest is for the client of a worker. Outside a job, these two have no effect.
void give_turn_away(int compilations);
void take_turn();

}  // namespace vkr::process
