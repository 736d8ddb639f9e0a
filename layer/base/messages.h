// The layer's messages. If `vkreplay` started the application, they go to the status file that
// VKREPLAY_STATUS names, as one JSON object a line. Otherwise they go to stderr. None of the report
// functions throws.
#pragma once

#include <string>

#include "common/format/selector.h"
#include "common/format/trace.h"
#include "common/os/files.h"

namespace vkr::layer {

bool has_status_file();
// A note goes only to stderr, and is dropped if there is a status file.
void report_note(std::string_view message) noexcept;
void report_loaded() noexcept;
void report_captured(const Capture& capture, const Path& path) noexcept;
void report_failure(std::string_view message) noexcept;
// For `vkreplay find`: so many more dispatches have been examined, and one could not be.
void report_examined(uint64_t count) noexcept;
void report_unexamined(const SeenDispatch& shape, const std::string& reason) noexcept;
// Appends to the trace. If that fails, the failure is reported.
void report_event(const TraceEvent& event) noexcept;
// Reports how often a shape was submitted and how often it matched the selector. This goes only to
// the status file. A later report with the same `id` replaces an earlier one.
void report_seen(uint32_t id, const SeenDispatch& dispatch, uint64_t matches) noexcept;

}  // namespace vkr::layer
