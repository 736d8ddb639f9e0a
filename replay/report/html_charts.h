// The charts and coloured listings of the HTML report.
#pragma once

#include "replay/model/comparison.h"
#include "replay/model/instrumented.h"
#include "replay/model/optimize.h"
#include "replay/model/values.h"
#include "replay/report/html.h"

namespace vkr::report {

Tone tone_of(OutputVerdict verdict);
Tone tone_of(measure::SpeedVerdict verdict);
Html verdict_badge(OutputVerdict verdict);
Html verdict_badge(const VariantResult& variant);

Html share_bar(double share);
// A bar for each change and each unchanged shape, by pipeline and then by size.
Html gain_chart(const OptimizeResult& result);

// Histograms of several shaders' times, on one scale.
class Distributions {
 public:
  explicit Distributions(const std::vector<measure::Summary>& times);

  Html chart(const measure::Summary& time, Tone tone) const;
  // Names the ends of the scale.
  std::string heading() const;

 private:
  double low_ns_ = 0;
  double high_ns_ = 0;
};

// A table over the two parameters that have the most values, with the best ratio in each cell.
Html parameter_table(const std::vector<VariantResult>& candidates);
// Where in a binding the elements differ.
Html mismatch_map(const Mismatch& mismatch);
// `what` starts the caption, as in "The largest magnitude".
Html heat_map_chart(const HeatMap& map, const std::string& what);
// A source file, with each line tinted by its share of the executed instructions.
Html counted_listing(const SourceCounts& source, const std::vector<BranchCount>& branches);

}  // namespace vkr::report
