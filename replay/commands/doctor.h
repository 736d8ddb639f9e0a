#pragma once

#include "replay/commands/result.h"
#include "replay/launch/isolate.h"

namespace vkr {

struct DoctorRequest {
  launch::Isolation isolation;
};

// "checks": each with "name", "status" (ok, warning or failed), "detail" and "remedy".
Result doctor(const DoctorRequest& request);

}  // namespace vkr
