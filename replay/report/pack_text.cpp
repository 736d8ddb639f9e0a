#include "replay/report/pack_text.h"

#include "replay/find/export/held_data.h"
#include "replay/report/phrases.h"

namespace vkr::report {

std::string pack_text(const commands::PackResult& result) {
  return strf(
      "Wrote {} to {}{}\n{}{}",
      result.changes ? count_text(*result.changes, "change") : count_text(result.count, "capture"),
      result.output, result.size_bytes ? strf(" ({})", size_text(*result.size_bytes)) : "",
      result.holds ? strf("It holds:\n  {}\n", join(held_data_lines(*result.holds), "\n  ")) : "",
      result.changes ? next_line("apply", result.output, {"-- APP"})
                     : next_line("run", result.output));
}

}  // namespace vkr::report
