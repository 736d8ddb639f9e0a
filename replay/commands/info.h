#pragma once

#include "replay/commands/result.h"

namespace vkr {

struct InfoRequest {
  Path path;
};

Result info(const InfoRequest& request);

}  // namespace vkr
