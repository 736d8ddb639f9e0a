// Replays captures only to check their outputs.
#pragma once

#include "common/format/shader.h"
#include "replay/engine/options.h"
#include "replay/results/output_check.h"
#include "replay/store/capture_store.h"

namespace vkr {

// The work on one capture, in a child process. It is given the capture's index, and a function
// with which it reports. It may report several times, and the last report counts.
using ReportCheck = std::function<void(CheckedCapture)>;
using CheckWork = std::function<void(size_t, const CaptureFolder&, const ReportCheck&)>;

// Runs `work` for each path, on one device where it can. A failure becomes that capture's error.
// If the work had reported before it failed, the failure only adds a note.
std::vector<CheckedCapture> check_each(const std::vector<Path>& paths,
                                       const process::Isolation& isolation, const CheckWork& work);

CheckedCapture failed_check(const Path& path, const Failure& failure);

// In a child process: checks the variant, or the captured shader if there is no variant.
CheckedCapture replay_and_check(const CaptureFolder& folder, const Shader& captured,
                                const std::optional<Shader>& variant, const ReplayOptions& replay,
                                const CheckOptions& options);

}  // namespace vkr
