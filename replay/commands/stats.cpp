#include "replay/commands/stats.h"

#include "replay/inspect/stats/targets.h"

namespace vkr::commands {
namespace {

void expect_consistent(const StatsRequest& request, bool lists) {
  if (lists != request.path.empty())
    throw Error::bad_input("give either a DIR or --list; see vkreplay stats --help");
  if (!request.targets.empty() && !request.replay.device.empty())
    throw Error::bad_input("--device does not go with --target");
}

}  // namespace

StatsResult stats(const StatsRequest& request, CaptureStore& store) {
  expect_consistent(request, false);
  return collect_stats(request, store);
}

TargetList list_targets(const StatsRequest& request) {
  expect_consistent(request, true);
  std::vector<std::string> chips = request.targets;
  if (chips.empty())
    for (const process::Chip& chip : process::known_chips()) chips.emplace_back(chip.name);
  TargetList list;
  for (const CompileTarget& target : find_targets(chips, request.drivers, request.replay))
    if (target.route) list.available.push_back(target.description);
  return list;
}

}  // namespace vkr::commands
