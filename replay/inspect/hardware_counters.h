// Reads the GPU's performance counters for one dispatch.
#pragma once

#include "replay/model/run.h"
#include "replay/worker/footprint.h"

namespace vkr {

// `effects` is empty where the driver runs nothing. `names` gets the counters that the driver
// offers, even if it gives no values for them.
Measured<Counters> measure_counters(Replayer& replayer, const Program& program,
                                    const std::optional<MemoryEffects>& effects,
                                    const TimingOptions& timing, std::vector<std::string>& names);

}  // namespace vkr
