// Measures how fast a device reads memory and launches a dispatch, and counts a dispatch's work.
#pragma once

#include "replay/timing/bounds.h"
#include "replay/worker/footprint.h"

namespace vkr {

// Call it while the device's clocks are up, as after timing. The device must have timestamps.
measure::DeviceRates measure_device_rates(const Replayer& replayer);

measure::DispatchWork count_work(const Capture& capture, const Program& program,
                                 const MemoryEffects& effects);

}  // namespace vkr
