#pragma once

#include "replay/commands/result.h"

namespace vkr {

struct DiffRequest {
  Path a;
  Path b;
  double threshold = 0.05;  // A share.
  size_t count = 10;
};

Result diff(const DiffRequest& request);

}  // namespace vkr
