// Reads the file of `compare --plan`. docs/fuse.md describes it.
#pragma once

#include "common/format/sequence.h"
#include "replay/source/variant.h"

namespace vkr {

struct Plan {
  std::optional<StepRange> steps;
  std::vector<std::string> scratch;
  VariantSpec variant;
};

Plan read_plan(const Path& file);

}  // namespace vkr
