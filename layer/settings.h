#pragma once

#include <optional>

#include "common/files.h"
#include "common/selector.h"

namespace vkr::layer {

// What the environment asks of the layer. docs/layer.md lists the variables.
struct Settings {
  Path output;
  Selector selector;
  uint64_t occurrence = 0;
  bool each = false;
  // For copies of dispatches that may or may not turn out to be the selected one.
  uint64_t spare_staging_bytes = 1ULL << 30;

  bool captures() const { return !output.empty(); }
  bool any_request() const { return captures(); }
};

// Read once a process. A bad value is reported, and leaves no request.
const Settings& settings();

}  // namespace vkr::layer
