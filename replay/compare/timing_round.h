// The part of a comparison that uses the driver, and so runs in a worker.
#pragma once

#include "replay/compare/compare_variants.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {

struct VariantToRun {
  Shader shader;
  VariantResult known;  // What is known of it before it runs, such as its label.
};

// The first is empty, and says that the captured shader has run.
struct RoundMessage {
  size_t variant = 0;
  std::optional<OutputCheck> check;  // Of that variant.
  std::optional<Comparison> result;
};

// Checks the captured shader. Then it builds and checks each variant, and times those that are not
// wrong against the captured shader.
struct TimeVariants {
  CaptureFolder folder;
  Shader captured;
  std::vector<VariantToRun> variants;
  ComparisonOptions options;

  void run(const process::Report<RoundMessage>& report) const;
};

}  // namespace vkr
