#pragma once

#include "replay/commands/result.h"
#include "replay/process/isolate.h"

namespace vkr {

struct DoctorRequest {
  process::Isolation isolation;
};

// "checks": each with "name", "status" (ok, warning or failed), "detail" and "remedy".
Result doctor(const DoctorRequest& request);

}  // namespace vkr
