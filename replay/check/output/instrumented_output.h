// Checks that an instrumented shader still gives the right output.
#pragma once

#include "replay/model/instrumented.h"
#include "replay/worker/instrumented_run.h"

namespace vkr {

struct InstrumentedOutputOptions {
  bool is_variant = false;
  bool overhead = false;  // Time it against the plain shader.
};

// If only the instrumented shader differs, this gives a note. The plain shader is left out of
// `built` if it is known to crash.
InstrumentedResult check_instrumented_output(Replayer& replayer, const InstrumentedAndPlain& built,
                                             const CheckOptions& check,
                                             const InstrumentedOutputOptions& options);

}  // namespace vkr
