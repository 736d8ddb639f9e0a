#include "replay/check/output/check_captures.h"

#include "common/os/deadline.h"
#include "replay/check/output/checker.h"
#include "replay/check/output/step_runs.h"
#include "replay/source/fit.h"
#include "replay/store/each_capture.h"
#include "replay/worker/replay_facts.h"

namespace vkr {

CheckedCapture failed_check(const Path& path, const Failure& failure) {
  CheckedCapture result;
  try {
    result.capture = identity_of(CaptureFolder(path));
  } catch (const Error&) {
    // The failure already says that the capture cannot be read.
    result.capture.path = path.string();
  }
  result.check = OutputCheck::not_checked(failure.message);
  result.error = failure;
  result.exit_status = failure.status;
  return result;
}

CheckedCapture CheckCapture::run() const {
  return replay_and_check(folder, captured ? *captured : captured_shader(folder), variant, replay,
                          check);
}

std::vector<CheckedCapture> check_each(const std::vector<Path>& paths, const AskAboutCapture& ask) {
  std::vector<CheckedCapture> results;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (paths.size() > 1)
      process::progress(strf("{} of {}: {}", i + 1, paths.size(), paths[i].filename().string()));
    const Deadline stopwatch;
    std::optional<CaptureFolder> folder;
    try {
      folder.emplace(paths[i]);
    } catch (const Error& error) {
      results.push_back(failed_check(paths[i], Failure::of(error)));
      continue;
    }
    auto [answers, failure] = ask(i, *folder);
    if (answers.empty()) {
      results.push_back(failed_check(paths[i], {failure->status, failure->message}));
      continue;
    }
    CheckedCapture& result = results.emplace_back(std::move(answers.back()));
    result.capture = identity_of(*folder);
    result.wall_s = stopwatch.elapsed_s();
    if (failure) result.notes.add(failure->message);
    result.exit_status = result.check.exit_status();
  }
  return results;
}

CheckedCapture replay_and_check(const CaptureFolder& folder, const Shader& captured,
                                const std::optional<Shader>& variant, const ReplayOptions& replay,
                                const CheckOptions& options) {
  Replayer replayer(folder, replay, {&captured, variant ? &*variant : &captured});
  const Program original = replayer.build(captured);
  CheckedCapture result;
  result.device = device_name(replayer.replay_device().physical());
  result.notes.add(replayer.replay_device().notes);
  result.notes.add(original.shader.notes);
  if (!replayer.replay_device().executes()) {
    result.check = OutputCheck::not_checked(kRunsNothing);
    return result;
  }
  Checker checker(replayer, original, options);
  if (variant) {
    const Program program = replayer.build(*variant);
    result.notes.add(program.shader.notes);
    result.check = checker.check(program);
  } else {
    result.check = checker.original_check();
    name_first_differing_step(folder, replay, options, result.check);
  }
  result.notes.add(replayer.replay_device().watchdog_notes());
  return result;
}

}  // namespace vkr
