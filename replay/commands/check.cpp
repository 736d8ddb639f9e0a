#include "replay/commands/check.h"

#include <deque>

#include "replay/jobs/check_captures.h"
#include "replay/jobs/replay_facts.h"
#include "replay/jobs/set_variants.h"

namespace vkr::commands {
namespace {

// A capture to check and the set that it belongs to, or a path that could not be opened.
struct CheckItem {
  Path path;
  std::variant<const SetVariants*, Failure> source;
};

// The results for `items` on one driver, in the same order.
std::vector<CheckedCapture> check_on_driver(const std::vector<CheckItem>& items,
                                            const std::string& driver,
                                            const CheckRequest& request) {
  std::vector<Path> paths;
  std::vector<const SetVariants*> sets;
  for (const CheckItem& item : items)
    if (const auto* set = std::get_if<const SetVariants*>(&item.source)) {
      paths.push_back(item.path);
      sets.push_back(*set);
    }
  std::vector<CheckedCapture> results = check_each(
      paths, {driver, request.replay.isolation.timeout_s},
      [&](size_t i, const CaptureFolder& folder, const ReportCheck& report) {
        const auto maker = sets[i]->maker_for(folder);
        std::optional<Shader> variant;
        if (!request.variant.empty()) variant = maker->make(request.variant);
        report(replay_and_check(folder, maker->captured(), variant, request.replay, request.check));
      });
  for (size_t i = 0; i < items.size(); ++i)
    if (const Failure* failure = std::get_if<Failure>(&items[i].source))
      results.insert(results.begin() + static_cast<ptrdiff_t>(i),
                     failed_check(items[i].path, *failure));
  return results;
}

}  // namespace

CheckResult check(const CheckRequest& request, CaptureStore& store) {
  CheckResult result;
  std::deque<SetVariants> sets;
  std::vector<CheckItem> items;
  for (const Path& given : request.paths) {
    try {
      const SetVariants& set = sets.emplace_back(store.open(given), std::vector{request.variant},
                                                 request.selector, request.replay.compiler);
      for (const Path& path : set.captures().captures) items.push_back({path, &set});
      result.notes.add(set.notes());
    } catch (const Error& error) {
      // If there are other paths to check, this one becomes a failed entry among them.
      if (request.paths.size() == 1) throw;
      items.push_back({given, Failure::of(error)});
    }
  }
  const std::vector<std::string> drivers =
      request.drivers.empty() ? std::vector<std::string>{""} : request.drivers;
  std::vector<std::vector<CheckedCapture>> by_driver;
  for (const std::string& driver : drivers)
    by_driver.push_back(check_on_driver(items, driver, request));
  for (size_t i = 0; i < items.size(); ++i)
    for (size_t d = 0; d < drivers.size(); ++d) {
      result.entries.push_back({by_driver[d][i],
                                request.variant.empty() ? "" : request.variant.label(),
                                tolerance_options(request.check), drivers[d]});
      result.raise(by_driver[d][i].exit_status);
    }
  return result;
}

}  // namespace vkr::commands
