// Replays captures only to check their outputs.
#pragma once

#include "common/format/shader.h"
#include "replay/model/output_check.h"
#include "replay/store/capture_store.h"
#include "replay/worker/options.h"

namespace vkr {

// A request to check the variant, or the captured shader if there is no variant.
struct CheckCapture {
  CaptureFolder folder;
  ReplayOptions replay;
  CheckOptions check;
  std::optional<Shader> variant;
  // With a variant, it may have names that the capture's own source lacks.
  std::optional<Shader> captured;

  CheckedCapture run() const;
};

// Opens each path, and calls `ask` with its index to get the answers of a request about it. The
// last answer counts. A failure becomes that capture's error, or only a note after an answer.
using AskAboutCapture = std::function<process::Reply<CheckedCapture>(size_t, const CaptureFolder&)>;
std::vector<CheckedCapture> check_each(const std::vector<Path>& paths, const AskAboutCapture& ask);

CheckedCapture failed_check(const Path& path, const Failure& failure);

// What CheckCapture does, for other requests.
CheckedCapture replay_and_check(const CaptureFolder& folder, const Shader& captured,
                                const std::optional<Shader>& variant, const ReplayOptions& replay,
                                const CheckOptions& options);

}  // namespace vkr
