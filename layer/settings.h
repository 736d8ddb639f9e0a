#pragma once

#include <optional>

#include "common/format/selector.h"
#include "common/os/files.h"

namespace vkr::layer {

// What the environment asks of the layer. docs/layer.md lists the variables.
struct Settings {
  Path output;
  Selector selector;
  uint64_t occurrence = 0;
  bool each = false;
  std::vector<Pick> picks;  // In place of the selector.
  // For copies of dispatches that may or may not turn out to be the selected one.
  uint64_t spare_staging_bytes = 1ULL << 30;

  Path profile;
  bool light = false;
  bool logs_ranges = false;
  Path shader_dump;
  Path replace;

  bool profiles() const { return !profile.empty(); }
  bool replaces() const { return !replace.empty(); }
  bool captures() const { return !output.empty(); }
  bool any_request() const {
    return captures() || profiles() || replaces() || !shader_dump.empty();
  }
};

// Read once a process. A bad value is reported, and leaves no request.
const Settings& settings();

}  // namespace vkr::layer
