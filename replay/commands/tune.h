// `vkreplay tune`: searches macros, constants and subgroup sizes for the fastest right variant.
#pragma once

#include "common/format/selector.h"
#include "replay/search/tuner.h"

namespace vkr::commands {

struct TuneRequest : TuneOptions {
  Path path;
  Selector selector;  // Chooses among the captures of a set.
  std::vector<Path> description_files;
};

PerCapture<TuneResult> tune(TuneRequest request, CaptureStore& store);

}  // namespace vkr::commands
