// Robust access lets a load leave its buffer or image. The value is then not the application's
// data, so such a load is a fault if the value reaches the output.
#pragma once

#include "replay/check/sanitize/shader_check.h"

namespace vkr {

// `outcome` has the findings of AccessChecks. In the result, each permitted load whose value
// reaches the output is a fault. If there is no permitted load, nothing is run.
CheckOutcome follow_robust_reads(CheckContext& context, CheckOutcome outcome);

}  // namespace vkr
