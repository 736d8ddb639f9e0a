#pragma once

#include "replay/timing/ranking.h"

namespace vkr::measure {

// Writes the timed dispatches of `rows` in Chrome's trace event format, which Perfetto opens: a
// process for each device, and a thread for each queue.
void write_trace(const log::Log& log, const std::vector<Row>& rows, File& file);

}  // namespace vkr::measure
