// Follows the marks of OriginRules from some origins to the harmful uses. A mark is a shadow word.
#pragma once

#include "replay/check/sanitize/arithmetic/mark_report.h"

namespace vkr {

// What the code alone shows. It adds nothing to the shader.
class MarkRoutes {
 public:
  MarkRoutes(const Analysis& analysis, OriginRules& rules);

  // The places of the origins that can run, and whose result can reach a harmful use.
  const std::vector<size_t>& origins() const { return origins_; }
  const std::vector<HarmfulUse>& uses() const { return uses_; }

 private:
  std::vector<HarmfulUse> uses_;
  std::vector<size_t> origins_;
};

class MarkTracker {
 public:
  // Adds the code. `origins` are places among MarkRoutes::origins(), in their order.
  MarkTracker(Instrumenter& instrumenter, const Analysis& analysis, OriginRules& rules,
              const MarkRoutes& routes, const std::vector<size_t>& origins);

  std::vector<MarkArrival> read(const Words& report) const { return report_.read(report); }
  // Whether a value or a variable on the way has too many scalars to be given marks.
  bool has_gaps() const { return has_gaps_; }

 private:
  MarkReport report_;
  bool has_gaps_ = false;
};

}  // namespace vkr
