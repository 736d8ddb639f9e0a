#pragma once

#include "common/format/selector.h"
#include "replay/commands/result.h"
#include "replay/engine/options.h"
#include "replay/variant/variant.h"

namespace vkr {

struct CheckRequest {
  std::vector<Path> paths;
  std::vector<std::string>
      drivers;  // Each capture is checked on each; none for the system's choice.
  VariantSpec variant;
  ReplayOptions replay;
  CheckOptions check;
  Selector selector;  // Among the captures of a set.
};

Result check(const CheckRequest& request);

// For each of the paths, what `work` sends last, on one device where it can. Each has a "check",
// and trouble becomes its "error"; but trouble after something was sent only adds a note.
using CaptureWork = std::function<void(size_t, const CaptureFolder&, const process::Send&)>;
std::vector<Result> check_each(const std::vector<Path>& paths, const process::Isolation& isolation,
                               const CaptureWork& work);

}  // namespace vkr
