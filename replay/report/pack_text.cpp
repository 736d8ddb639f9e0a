#include "replay/report/pack_text.h"

#include "replay/report/phrases.h"

namespace vkr::report {

std::string pack_text(const commands::PackResult& result) {
  return strf("Wrote {} to {}{}\n{}", count_text(result.count, "capture"), result.output,
              result.size_bytes ? strf(" ({})", size_text(*result.size_bytes)) : "",
              next_line("run", result.output));
}

}  // namespace vkr::report
