#include "replay/commands/check.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/check/output/check_captures.h"
#include "replay/instrument/findings.h"
#include "replay/source/built_shaders.h"
#include "replay/source/fit.h"
#include "replay/store/set_variants.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"

namespace vkr::commands {
namespace {

// A capture to check. The variant is made only once, so that every driver gets the same bytes.
struct CheckItem {
  Path path;
  std::optional<Failure> failure;  // The path could not be opened, or the variant not made.
  std::optional<Shader> variant;
  // Set with the variant. It may have names from the source of another capture of its set.
  std::optional<Shader> captured;
  std::string label;
  std::optional<BuiltMatch> match;  // If --spirv names a folder.
};

CheckItem prepare_item(const Path& path, const SetVariants& set, const VariantSpec& spec) {
  if (spec.empty()) return {path};
  try {
    const CaptureFolder folder(path);
    const auto maker = set.maker_for(folder);
    return {path, std::nullopt, maker->make(spec), maker->captured(), spec.label()};
  } catch (const Error& error) {
    os::throw_if_interrupted();
    return {.path = path, .failure = Failure::of(error), .label = spec.label()};
  }
}

// Gives each capture its own shader from the build. One that has none fails, so that CI cannot pass
// by checking nothing.
std::vector<CheckItem> prepare_from_build(const SetVariants& set, const VariantSpec& spec,
                                          BuiltShaders& build, bool may_guess) {
  std::vector<CheckItem> items;
  std::vector<WantedShader> wanted;
  for (const Path& path : set.captures().captures) {
    CheckItem& item = items.emplace_back(CheckItem{.path = path, .label = spec.label()});
    try {
      wanted.push_back(WantedShader::of(CaptureFolder(path)));
    } catch (const Error& error) {
      item.failure = Failure::of(error);
    }
  }
  const std::vector<BuiltMatch> matches = build.match(wanted, may_guess);
  auto next = matches.begin();
  for (CheckItem& item : items) {
    if (item.failure) continue;
    const BuiltMatch& match = *next++;
    VariantSpec own = spec;
    own.code.file = match.file;
    own.code.is_from_build = true;
    if (match.file.empty())
      item.failure = Failure{kCouldNot, match.reason};
    else
      item = prepare_item(item.path, set, own);
    item.match = match;
  }
  return items;
}

// Sets the entry's status. A variant that is right on the captured inputs is checked further.
void judge_entry(CheckEntry& entry, const CheckItem& item, const ReplayOptions& replay,
                 const CheckRequest& request, const JudgingOptions& judging, Notes& notes) {
  entry.judgement = Judgement::of(entry.check, entry.error);
  if (!item.variant || !entry.check.passed()) return;
  const CaptureFolder folder(item.path);
  const Shader& captured = *item.captured;
  entry.findings = report_findings(find_broken_rules(Analysis(*item.variant)));
  entry.judgement.record_rules(
      new_findings(entry.findings, report_findings(find_broken_rules(Analysis(captured)))));
  judge_in_depth(folder, captured, {{*item.variant, entry.judgement, entry.findings, entry.notes}},
                 replay, request.check, judging, notes);
  entry.raise(withhold_ok_after_gpu_loss(entry.judgement, replay.isolation));
  entry.raise(strict_exit_status(entry.judgement, judging));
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
      check_each(paths, [&](size_t i, const CaptureFolder& folder) {
        const CheckItem& item = *runnable[i];
        return process::try_to_ask(replay.isolation, CheckCapture{folder, replay, request.check,
                                                                  item.variant, item.captured});
      });
  JudgingOptions judging = request.judging;
  judging.among_other_shapes = items.size() > 1;
  std::vector<CheckEntry> entries;
  auto next = checked.begin();
  for (const CheckItem& item : items) {
    entries.push_back({item.failure ? failed_check(item.path, *item.failure) : *next++, item.label,
                       tolerance_options(request.check), driver});
    if (item.match && !item.match->file.empty()) {
      entries.back().matched_by = name_of(item.match->by);
      if (!item.match->reason.empty()) entries.back().notes.add(item.match->reason);
    }
    judge_entry(entries.back(), item, replay, request, judging, notes);
  }
  return entries;
}

}  // namespace

CheckResult check(const CheckRequest& request, CaptureStore& store) {
  CheckResult result;
  std::vector<CheckItem> items;
  const VariantSpec& spec = request.variant;
  std::optional<BuiltShaders> build;
  if (std::error_code ignored;
      spec.code.source == VariantCode::kSpirv && fs::is_directory(spec.code.file, ignored)) {
    build.emplace(spec.code.file);
    result.unmatched.emplace();
  }
  for (const Path& given : request.paths) {
    try {
      const SetVariants set(spec.empty() ? store.open(given) : store.open_each_step(given),
                            {build ? VariantSpec() : spec}, request.selector, request.replay);
      if (build)
        std::ranges::move(prepare_from_build(set, spec, *build, request.may_guess),
                          std::back_inserter(items));
      else
        for (const Path& path : set.captures().captures)
          items.push_back(prepare_item(path, set, spec));
      result.notes.add(set.notes());
    } catch (const Error& error) {
      os::throw_if_interrupted();
      // If there are other paths to check, this one becomes a failed entry among them.
      if (request.paths.size() == 1) throw;
      items.push_back({.path = given,
                       .failure = Failure::of(error),
                       .label = spec.empty() ? "" : spec.label()});
    }
  }
  for (const CheckItem& item : items)
    if (item.match && item.match->file.empty()) result.unmatched->push_back(item.path.string());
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
