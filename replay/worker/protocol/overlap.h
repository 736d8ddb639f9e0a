// Works on several captures at once. Loading memory, instrumenting shaders and compiling pipelines
// take far longer than the dispatches do.
//
// Each job has a thread and a worker, but only the job that has the *turn* runs, so the jobs need
// no locks. A job gives the turn away while it waits for a worker that uses a discrete GPU. Only
// one worker at a time has that GPU, so no timing is disturbed, and a lost GPU has one cause. With
// any other device, the jobs run one after another in the usual worker.
#pragma once

#include <functional>
#include <optional>

#include "common/format/capture.h"

namespace vkr::process {

struct OverlappingJob {
  // Jobs for the same pipeline prefer the same worker, whose driver has compiled it.
  const Capture& capture;
  std::function<void()> run;
  int cores = 1;  // How many it is expected to keep busy.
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

// The rest is for the client of a worker. Outside a job, none of it has any effect.
bool is_in_job();
void give_turn_away(int compilations);
void take_turn();

// Waits until no other job has the GPU. It gives the turn away if it must wait.
class GpuLock {
 public:
  GpuLock();
  GpuLock(const GpuLock&) = delete;
  GpuLock& operator=(const GpuLock&) = delete;
  ~GpuLock();
};

}  // namespace vkr::process
