// Where a search has its candidates built, checked and timed. A unit test gives it made-up results.
#pragma once

#include "replay/compare/compare_variants.h"

namespace vkr {

// Each result has the variants in the order given.
class Bench {
 public:
  virtual ~Bench() = default;

  // The content_id() of each variant, or why it cannot be built.
  virtual std::vector<Measured<std::string>> identify(const std::vector<VariantSpec>& specs) = 0;
  // Checks on the captured inputs and times briefly. Timing may stop at a ratio of `give_up_above`.
  virtual Comparison screen(const std::vector<VariantSpec>& specs, ScreeningOptions screening,
                            std::optional<double> give_up_above) = 0;
  // Times candidates that have passed their screening against each other, with the whole budget.
  virtual Comparison time(const std::vector<VariantSpec>& specs) = 0;
  // Measures afresh, with all the checks.
  virtual Comparison judge(const std::vector<VariantSpec>& specs) = 0;
};

// Replays a capture in a worker.
class ReplayBench : public Bench {
 public:
  // `dropped` may be null.
  ReplayBench(const CaptureFolder& folder, VariantMaker& maker, const ComparisonOptions& options,
              DroppedPipelines* dropped = nullptr)
      : folder_(folder), maker_(maker), options_(options), dropped_(dropped) {}

  std::vector<Measured<std::string>> identify(const std::vector<VariantSpec>& specs) override;
  Comparison screen(const std::vector<VariantSpec>& specs, ScreeningOptions screening,
                    std::optional<double> give_up_above) override;
  Comparison time(const std::vector<VariantSpec>& specs) override {
    return screen_variants(folder_, maker_, specs, options_);
  }
  Comparison judge(const std::vector<VariantSpec>& specs) override {
    return compare_variants(folder_, maker_, specs, options_);
  }

 private:
  const CaptureFolder& folder_;
  VariantMaker& maker_;
  const ComparisonOptions& options_;
  DroppedPipelines* dropped_;
};

}  // namespace vkr
