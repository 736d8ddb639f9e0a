#include "replay/jobs/check_captures.h"

#include "common/os/deadline.h"
#include "replay/engine/checker.h"
#include "replay/jobs/each_capture.h"
#include "replay/jobs/in_child.h"
#include "replay/jobs/replay_facts.h"
#include "replay/jobs/step_runs.h"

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

std::vector<CheckedCapture> check_each(const std::vector<Path>& paths,
                                       const process::Isolation& isolation, const CheckWork& work) {
  const std::vector<process::ItemResult> items =
      run_each_on_one_device(isolation, paths.size(), [&](size_t i, const process::Send& send) {
        if (paths.size() > 1)
          process::progress(
              strf("{} of {}: {}", i + 1, paths.size(), paths[i].filename().string()));
        const Deadline stopwatch;
        const CaptureFolder folder(paths[i]);
        work(i, folder, [&](CheckedCapture result) {
          result.capture = identity_of(folder);
          result.wall_s = stopwatch.elapsed_s();
          send(to_json(std::move(result)));
        });
      });
  std::vector<CheckedCapture> results;
  for (size_t i = 0; i < paths.size(); ++i) {
    const auto& [sent, failure] = items[i];
    if (sent.empty()) {
      results.push_back(failed_check(paths[i], {failure->status, failure->message}));
      continue;
    }
    CheckedCapture& result = results.emplace_back(from_child<CheckedCapture>(sent));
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
