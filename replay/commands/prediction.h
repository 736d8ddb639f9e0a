#pragma once

#include "replay/commands/result.h"

namespace vkr {

// What variants would do to the GPU time of all of the application's dispatches: each capture's
// ratio, weighed by its share.
class Prediction {
 public:
  // `variants` as `compare` gives them, the same ones each time.
  void add(const Capture& capture, const Json& variants);
  // Sets json["predictions"], with an entry for each variant.
  void finish(Json& json) const;

 private:
  struct Sum {
    std::string label;
    std::string obstacle;
    double change = 0;
    double low = 0;
    double high = 0;
    bool has_interval = true;
  };

  std::vector<Sum> sums_;
  std::set<std::string> rows_;
  double share_ = 0;
  std::map<std::string, double> shader_shares_;
};

}  // namespace vkr
