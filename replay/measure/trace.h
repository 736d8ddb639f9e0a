#pragma once

#include "replay/measure/ranking.h"

namespace vkr::measure {

// The timed dispatches of `rows` in Chrome's trace event format, which Perfetto opens: a process
// for each device, and a thread for each queue.
std::string trace_text(const log::Log& log, const std::vector<Row>& rows);

}  // namespace vkr::measure
