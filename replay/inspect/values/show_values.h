// Describes the values in the bindings of one dispatch, and writes them to files.
#pragma once

#include "replay/model/values.h"
#include "replay/source/variant.h"
#include "replay/worker/options.h"

namespace vkr {

struct ShowOptions {
  std::string binding;  // Empty for all.
  bool only_outputs = false;
  std::string at;
  std::string shape;
  Path npy;  // The folder for the files, or empty.
  VariantSpec variant;
  bool replays = false;  // Without a variant, compare the capture with a replay of its own shader.
  ReplayOptions replay;
  CheckOptions check;
};

ShowResult show_values(const CaptureFolder& folder, VariantMaker& maker,
                       const ShowOptions& options);

}  // namespace vkr
