#pragma once

#include "common/json/json.h"
#include "replay/report/html.h"

namespace vkr::report {

Html share_bar(double share);

// Histograms of several time_ns, on one scale.
class Distributions {
 public:
  explicit Distributions(const std::vector<Json>& entries);

  Html chart(const Json& entry) const;
  // The scale's ends.
  std::string heading() const;

 private:
  double low_ns_ = 0;
  double high_ns_ = 0;
};

// The best ratio for each pair of values of the two parameters that have the most.
Html landscape(const Json& candidates);
Html mismatch_map(const Json& mismatch);
// A file of a result of `branches`.
Html heat_listing(const Json& source, const Json& branches);

}  // namespace vkr::report
