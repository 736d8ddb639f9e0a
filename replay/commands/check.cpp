#include "replay/commands/check.h"

#include "common/os/signals.h"
#include "replay/jobs/check_captures.h"
#include "replay/jobs/findings.h"
#include "replay/jobs/replay_facts.h"
#include "replay/jobs/set_variants.h"
#include "replay/variant/fit.h"

namespace vkr::commands {
namespace {

// A capture to check. The variant is made only once, so that every driver gets the same bytes.
struct CheckItem {
  Path path;
  std::optional<Failure> failure;  // The path could not be opened, or the variant not made.
  std::optional<Shader> variant;
};

CheckItem prepare_item(const Path& path, const SetVariants& set, const VariantSpec& spec) {
  if (spec.empty()) return {path};
  try {
    const CaptureFolder folder(path);
    return {path, std::nullopt, set.maker_for(folder)->make(spec)};
  } catch (const Error& error) {
    os::throw_if_interrupted();
    return {path, Failure::of(error)};
  }
}

// Sets the entry's status. A variant that is right on the captured inputs is checked further.
void judge_entry(CheckEntry& entry, const CheckItem& item, const ReplayOptions& replay,
                 const CheckRequest& request, Notes& notes) {
  entry.judgement.status = status_of(entry.check, entry.error, false);
  if (!item.variant || !entry.check.passed()) return;
  const CaptureFolder folder(item.path);
  const Shader captured = captured_shader(folder);
  entry.findings = report_findings(find_broken_rules(Analysis(*item.variant)));
  if (has_new_findings(entry.findings, report_findings(find_broken_rules(Analysis(captured)))))
    entry.judgement.status = VariantStatus::kSuspect;
  judge_on_other_inputs(folder, captured,
                        {{*item.variant, entry.judgement, entry.findings, entry.notes}}, replay,
                        request.check, request.judging, notes);
  entry.raise(withhold_ok_after_gpu_loss(entry.judgement, entry.check, replay.isolation));
  entry.raise(strict_exit_status(entry.judgement, request.judging));
}

// The entries for `items` on one driver, in the same order.
std::vector<CheckEntry> check_on_driver(const std::vector<CheckItem>& items,
                                        const std::string& driver, const CheckRequest& request,
                                        Notes& notes) {
  ReplayOptions replay = request.replay;
  replay.isolation.driver = driver;
  std::vector<Path> paths;
  std::vector<const CheckItem*> runnable;
  for (const CheckItem& item : items)
    if (!item.failure) {
      paths.push_back(item.path);
      runnable.push_back(&item);
    }
  const std::vector<CheckedCapture> checked =
      check_each(paths, replay.isolation,
                 [&](size_t i, const CaptureFolder& folder, const ReportCheck& report) {
                   report(replay_and_check(folder, captured_shader(folder), runnable[i]->variant,
                                           replay, request.check));
                 });
  std::vector<CheckEntry> entries;
  auto next = checked.begin();
  for (const CheckItem& item : items) {
    entries.push_back({item.failure ? failed_check(item.path, *item.failure) : *next++,
                       request.variant.empty() ? "" : request.variant.label(),
                       tolerance_options(request.check), driver});
    judge_entry(entries.back(), item, replay, request, notes);
  }
  return entries;
}

}  // namespace

CheckResult check(const CheckRequest& request, CaptureStore& store) {
  CheckResult result;
  std::vector<CheckItem> items;
  for (const Path& given : request.paths) {
    try {
      const SetVariants set(store.open(given), {request.variant}, request.selector,
                            request.replay.compiler);
      for (const Path& path : set.captures().captures)
        items.push_back(prepare_item(path, set, request.variant));
      result.notes.add(set.notes());
    } catch (const Error& error) {
      os::throw_if_interrupted();
      // If there are other paths to check, this one becomes a failed entry among them.
      if (request.paths.size() == 1) throw;
      items.push_back({given, Failure::of(error)});
    }
  }
  const std::vector<std::string> drivers =
      request.drivers.empty() ? std::vector<std::string>{""} : request.drivers;
  std::vector<std::vector<CheckEntry>> by_driver;
  for (const std::string& driver : drivers)
    by_driver.push_back(check_on_driver(items, driver, request, result.notes));
  for (size_t i = 0; i < items.size(); ++i)
    for (const std::vector<CheckEntry>& entries : by_driver) {
      result.entries.push_back(entries[i]);
      result.raise(entries[i].exit_status);
    }
  return result;
}

}  // namespace vkr::commands
