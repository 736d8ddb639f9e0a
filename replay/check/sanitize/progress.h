// `progress`: a loop waits for a value from another workgroup. Vulkan does not promise that the
// other workgroup starts while this one runs.
//
// A few workgroups each run alone, with a limit on the trips of loops. One that takes a ticket,
// takes a lock or retries a compare-and-swap then ends. One that waits for another polls memory
// until the limit, and what its loops depend on comes back to the same values.
#pragma once

#include "replay/check/sanitize/shader_check.h"

namespace vkr {

// Sets `hangs` if any wait does not end on this device even when all workgroups run.
CheckOutcome check_progress(CheckContext& context, bool& hangs);

}  // namespace vkr
