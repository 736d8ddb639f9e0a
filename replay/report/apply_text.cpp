#include "replay/report/apply_text.h"

#include "replay/report/phrases.h"

namespace vkr::report {

std::vector<std::string> apply_lines(const commands::ApplyResult& result) {
  if (!result.dispatches) return {};
  const uint64_t all = *result.dispatches;
  const std::string renew =
      result.renew_command.empty() ? "" : ", renew the folder: " + result.renew_command;
  if (result.is_for_other_device)
    return renew.empty() ? std::vector<std::string>()
                         : std::vector{"for this device and driver" + renew};
  std::vector lines{strf(
      "replaced {} of {} ({}){}", whole_text(result.replaced), count_text(all, "dispatch"),
      percent(static_cast<double>(result.replaced) /
              static_cast<double>(std::max<uint64_t>(all, 1))),
      result.missed_by_size == 0
          ? ""
          : strf("; {} more had a changed shader, but sizes or constants that no change covers",
                 whole_text(result.missed_by_size)))};
  if (result.changes.empty()) lines[0] += "; the folder has no change that could be applied";
  constexpr size_t kMostListed = 40;
  for (const commands::AppliedChange& one :
       std::span(result.changes).first(std::min(result.changes.size(), kMostListed)))
    lines.push_back(strf("  {:>9} by {} for {}", whole_text(one.hits), one.id, one.name));
  if (result.changes.size() > kMostListed)
    lines.push_back(strf("  and {} more; --json lists them", result.changes.size() - kMostListed));
  if (!result.stale.empty())
    lines.push_back(strf("the application never created the shader of {}{}",
                         count_text(result.stale.size(), "change"),
                         renew.empty() ? "" : ". If it has been updated" + renew));
  return lines;
}

}  // namespace vkr::report
