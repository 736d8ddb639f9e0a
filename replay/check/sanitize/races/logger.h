// Instruments a shader for the race check. report.h describes what the added code does.
#pragma once

#include "replay/check/sanitize/races/report.h"
#include "replay/check/sanitize/races/sites.h"

namespace vkr::races {

struct LoggingShader {
  InstrumentedShader instrumented;
  ReportLayout layout;
  std::vector<Site> sites;  // With Site::has_value filled in.
};

// Without `all_values`, the stores for which is_costly_to_hash() holds log no value, and the
// shader may store zeros as its output.
LoggingShader add_logging(const Analysis& analysis, const Capture& capture, MemoryMap& memory,
                          const ShaderSites& sites, uint32_t max_events, bool all_values,
                          const std::string& compiler);

// Whether hashing the stored value would keep arithmetic that the driver could otherwise drop.
bool is_costly_to_hash(const SiteOperands& operands);

}  // namespace vkr::races
