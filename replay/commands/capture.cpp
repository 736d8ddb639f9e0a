#include "replay/commands/capture.h"

#include <algorithm>

#include "replay/jobs/each_capture.h"
#include "replay/jobs/replay_facts.h"

namespace vkr::commands {
namespace {

void expect_consistent(const CaptureRequest& request) {
  const CaptureRunOptions& run = request.run;
  if (run.each && run.stop)
    throw Error::bad_input(
        "--stop cannot go with --each: a set is whole only when the application ends");
  if (run.top > 0 && (run.each || run.occurrence != 0 || !run.profiles))
    throw Error::bad_input(
        "--top chooses its dispatches by a profile, so it goes with none of --each, --occurrence "
        "and --no-profile");
  if (request.trim.hash_outputs && !(request.prove && request.trim.drop))
    throw Error::bad_input("--hash-outputs goes with neither --no-trim nor --no-validate");
}

void expect_replaceable(const CaptureRequest& request, const Path& output) {
  if (is_vacant(output)) return;
  if (!request.force)
    throw Error::bad_input("{} already exists; name another folder, or pass --force to replace it",
                           request.output.string());
  if (!holds_only_captures(output))
    throw Error::bad_input("{} is not a capture or a set, so --force will not replace it",
                           request.output.string());
}

CaptureResult nothing_captured(const CaptureRunOptions& options,
                               const process::ApplicationResult& ran) {
  constexpr size_t kMaxSeen = 100;
  const process::LayerStatus& layer = ran.layer;
  std::string message = join(layer.failures, "\n");
  if (!layer.loaded)
    message = process::explain_not_loaded(options.application[0]);
  else if (message.empty() && !options.makes_set() && layer.matches > options.occurrence)
    message =
        "the dispatch was submitted, but the application ended before the capture was written";
  else if (message.empty())
    message = explain_no_match(options.selector, options.occurrence, layer.matches, layer.seen);
  if (!ran.exit.ok() && !ran.stopped)
    message = strf("{} {}, and {}", options.application[0], ran.exit.describe(), message);
  CaptureResult result;
  result.exit_status = kCouldNot;
  result.error = {kCouldNot, "nothing was captured: " + message};
  for (const SeenDispatch& seen : closest_dispatches(options.selector, layer.seen, kMaxSeen))
    result.seen.push_back({seen.name, seen.shader, seen.groups, seen.count});
  return result;
}

std::vector<ProvedCapture> prove(const std::vector<Path>& paths, const CaptureRequest& request) {
  if (request.prove) return prove_and_trim(paths, request.replay, request.trim);
  std::vector<ProvedCapture> unproved;
  for (const Path& path : paths) {
    const CaptureFolder folder(path);
    CheckedCapture unchecked;
    unchecked.capture = identity_of(folder);
    unchecked.check = OutputCheck::not_checked(kCheckNotAskedFor);
    unchecked.notes.add(folder.capture().notes);
    unproved.push_back({unchecked, false, false, folder.size_on_disk_bytes()});
  }
  return unproved;
}

// Proves the captures, and removes those that fail.
void keep_proved(const std::vector<Path>& paths, const CapturingRun& run,
                 const CaptureRequest& request, CaptureResult& result) {
  std::vector<std::optional<InApplication>> times;
  for (const Path& path : paths) times.push_back(store_application_times(path, run));
  const std::vector<ProvedCapture> proofs = prove(paths, request);
  for (size_t i = 0; i < paths.size(); ++i) {
    NewCapture one{proofs[i], times[i]};
    one.capture.path =
        (request.run.makes_set() ? request.output / paths[i].filename() : request.output).string();
    // A shader that is nondeterministic, or that writes nothing, is still captured correctly.
    if (!one.error && one.check.verdict != OutputVerdict::kDiffers) {
      result.captures.push_back(one);
      continue;
    }
    fs::remove_all(paths[i]);
    result.failed.push_back(one);
    result.raise(one.exit_status == kBadInput ? kCouldNot : one.exit_status);
  }
  if (request.run.top > 0)
    std::ranges::stable_sort(result.captures, std::greater(), [](const NewCapture& one) {
      return one.in_application.value_or(InApplication()).share.value_or(-1);
    });
}

void describe_run(const CapturingRun& run, size_t written, const CaptureRunOptions& options,
                  CaptureResult& result) {
  const process::ApplicationResult& ran = run.ran;
  if (options.makes_set()) result.refused = ran.layer.failures;
  if (const size_t handled = written + ran.layer.failures.size(); handled < run.expected_captures)
    result.refused.push_back(
        strf("{} of the costliest shapes did not come as often when the application ran again",
             run.expected_captures - handled));
  if (!result.refused.empty()) result.raise(kCouldNot);
  result.application = application_end(ran);
  note_unsteady_times(run.log, run.rows, result.notes);
  if (!options.makes_set()) result.notes.add(ran.layer.failures);
  if (!ran.exit.ok() && !ran.stopped)
    result.notes.add(strf("{} {}", options.application[0], ran.exit.describe()));
}

void publish(const CaptureRequest& request, const Path& staged, const Path& output) {
  // Hidden folders hold captures that a killed application left half written.
  for (const fs::directory_entry& entry : fs::directory_iterator(staged))
    if (entry.path().filename().string().starts_with('.')) fs::remove_all(entry.path());
  make_folders(output.parent_path());
  if (move_if_vacant(staged, output)) return;
  expect_replaceable(request, output);
  // The old capture ends up in the scratch folder, and is removed with it.
  exchange_folders(staged, output);
}

}  // namespace

CaptureResult capture(const CaptureRequest& request, CaptureStore& store) {
  expect_consistent(request);
  const Path output = absolute_path(request.output);
  expect_replaceable(request, output);
  // Folders on the way to the output are made only once there is something to put there.
  Path nearest = output.parent_path();
  while (!fs::exists(nearest)) nearest = nearest.parent_path();
  const ScratchFolder scratch(nearest);
  const Path staged = scratch.path() / "capture";

  CaptureRunOptions options = request.run;
  options.replacements = os::variable("VKREPLAY_REPLACE");
  const CapturingRun run = run_capturing(options, staged);
  if (!is_capture(staged) && run.ran.layer.capturers.empty())
    return nothing_captured(request.run, run.ran);

  CaptureResult result;
  result.output = request.output.string();
  const std::vector<Path> paths = store.open(staged).captures;
  keep_proved(paths, run, request, result);
  describe_run(run, paths.size(), request.run, result);
  if (!result.captures.empty()) publish(request, staged, output);
  return result;
}

}  // namespace vkr::commands
