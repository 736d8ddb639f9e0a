// What the layer has to say. It goes to stderr or, under `vkreplay`, to the file that
// VKREPLAY_STATUS names, one JSON object a line. None of these throws.
#pragma once

#include <string>

#include "common/format/selector.h"
#include "common/os/files.h"

namespace vkr::layer {

// In one write, so that processes do not mix theirs. False, with errno set, if it failed.
bool append_to_file(const Path& path, ByteView bytes, bool create);

bool has_listener();
void report_note(std::string_view message) noexcept;
void report_loaded() noexcept;
void report_captured(const Capture& capture, const Path& path) noexcept;
void report_failure(std::string_view message) noexcept;
// Only for a listener. A later report of the same `id` replaces an earlier one.
void report_seen(uint32_t id, const SeenDispatch& dispatch, uint64_t matches) noexcept;

}  // namespace vkr::layer
