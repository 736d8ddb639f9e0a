// `vkreplay diff`: ranks what differs between two profiles.
#pragma once

#include "common/os/files.h"
#include "replay/model/profile.h"

namespace vkr::commands {

struct DiffRequest {
  Path a;
  Path b;
  double threshold = 0.05;  // Smaller differences, as a share, are left out.
  size_t count = 10;        // The most rows in each ranking.
};

DiffResult diff(const DiffRequest& request);

}  // namespace vkr::commands
