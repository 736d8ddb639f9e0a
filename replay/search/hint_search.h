// Profile-guided optimisation: tries the compiler hints that a shader's branch profile suggests.
#pragma once

#include "replay/compare/compare_variants.h"

namespace vkr {

struct HintSearchOptions {
  ComparisonOptions comparison;
  bool use_source = true;  // Compile the capture's source, to get line information.
  size_t max_candidates = 12;
  bool allow_suspect = false;  // A suspect variant may win.
};

// If some hints make the shader faster, the SPIR-V with them is written to `output`.
PgoResult search_hints(const CaptureFolder& folder, const HintSearchOptions& options,
                       const Path& output);

}  // namespace vkr
