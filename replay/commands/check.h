#pragma once

#include "replay/commands/result.h"
#include "replay/engine/options.h"
#include "replay/shader/variant.h"

namespace vkr {

struct CheckRequest {
  std::vector<Path> paths;
  std::vector<std::string>
      drivers;  // Each capture is checked on each; none for the system's choice.
  VariantSpec variant;
  ReplayOptions replay;
  CheckOptions check;
};

Result check(const CheckRequest& request);

// One entry of that result. Trouble becomes its "error". `digests`, if given, gets what the
// captured shader wrote in each region, where that could be seen.
Result check_capture(const Path& path, const VariantSpec& variant, const ReplayOptions& replay,
                     const CheckOptions& options, std::vector<WrittenDigest>* digests = nullptr);

}  // namespace vkr
