#include "replay/commands/capture.h"

#include <algorithm>

#include "common/os/lock.h"
#include "common/os/program_name.h"
#include "replay/store/each_capture.h"
#include "replay/store/replace_captures.h"
#include "replay/worker/replay_facts.h"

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
  if ((run.count > 1 || run.neighbors) && (run.makes_set() || request.trim.hash_outputs))
    throw Error::bad_input(
        "--count and --neighbors make one sequence, and go with none of --each, --top and "
        "--hash-outputs");
  if (run.neighbors && (run.count > 1 || !run.profiles))
    throw Error::bad_input(
        "--neighbors chooses its dispatches by a profile, so it goes with neither --count nor "
        "--no-profile");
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

// The folder is asked, because the layer's reports are lost if they cannot be written.
bool has_captures(const Path& staged) {
  std::error_code absent;
  return is_capture(staged) ||
         std::ranges::any_of(fs::directory_iterator(staged, absent),
                             [](const fs::directory_entry& one) { return is_capture(one.path()); });
}

CaptureResult nothing_captured(const CaptureRunOptions& options,
                               const process::ApplicationResult& ran) {
  constexpr size_t kMaxSeen = 100;
  const process::LayerStatus& layer = ran.layer;
  std::string message = join(layer.failures, "\n");
  if (!layer.loaded)
    message = process::explain_not_loaded(os::program_name(options.application));
  else if (message.empty() && !options.makes_set() && layer.matches > options.occurrence)
    message =
        "the dispatch was submitted, but the application ended before the capture was written";
  else if (message.empty())
    message = explain_no_match(options.selector, options.occurrence, layer.matches, layer.seen);
  if (!ran.exit.ok() && !ran.stopped)
    message =
        strf("{} {}, and {}", os::program_name(options.application), ran.exit.describe(), message);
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

// Names the shapes that --each left out because they have no such occurrence.
void note_rare_shapes(const CapturingRun& run, uint64_t occurrence, CaptureResult& result) {
  const std::vector<SeenDispatch>& matched = run.ran.layer.matched;
  for (const SeenDispatch& shape : matched) {
    if (shape.count > occurrence) continue;
    // The counts of a process that was killed can be too low, so the captures are consulted too.
    const auto is_alike = [&](const auto& other) {
      return other.shader == shape.shader && other.groups == shape.groups &&
             (shape.name.empty() || other.name == shape.name);
    };
    if (std::ranges::count_if(result.captures, is_alike, &NewCapture::capture) <
        std::ranges::count_if(matched, is_alike))
      result.notes.add(explain_too_rare(shape, occurrence));
  }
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
  if (options.each) note_rare_shapes(run, options.occurrence, result);
  result.application = application_end(ran);
  result.notes.add(run.notes);
  note_unsteady_times(run.rows, result.notes);
  if (!options.makes_set()) result.notes.add(ran.layer.failures);
  if (!ran.exit.ok() && !ran.stopped)
    result.notes.add(strf("{} {}", os::program_name(options.application), ran.exit.describe()));
}

// Why the new captures must not replace those at `output`, or an empty string if they may.
std::string why_not_replace(const CaptureRequest& request, const CapturingRun& run,
                            const CaptureResult& result, const Path& staged, const Path& output) {
  if (!request.force || !holds_only_captures(output))
    return "something else was put there in the meantime";
  if (os::interruption() != 0) return "the command was interrupted";
  // One capture is complete even if the application later reports an error. A script reports a
  // signal as a status above 128.
  const os::Exit& exit = run.ran.exit;
  const bool only_reported_error = is_capture(staged) && is_capture(output) &&
                                   !run.ran.interrupted && exit.signal == 0 && exit.code <= 128;
  if (!run.early_end.empty() && !only_reported_error)
    return strf("{} {}", os::program_name(request.run.application), run.early_end);
  if ((!result.failed.empty() || !result.refused.empty()) && !has_every_capture_of(staged, output))
    return "some dispatches could not be captured, and the new set lacks captures of the old one";
  return "";
}

// The path of a folder beside the output, in the way in which the user named the output.
std::string shown_beside(const CaptureRequest& request, const Path& folder) {
  return request.output.is_absolute() ? folder.string()
                                      : folder.lexically_proximate(absolute_path("")).string();
}

void note_carried_work(const CaptureRequest& request, const CarriedWork& work, Notes& notes) {
  if (!work.carried.empty())
    notes.add(strf("the source, history and other files of {} are carried over",
                   count_text(work.carried.size(), "old capture")));
  for (const Path& name : work.kept)
    notes.add(strf(
        "an old capture is kept in {}, because its source, history or other files could not be "
        "carried over to a new capture of the same shader",
        shown_beside(request, name.empty() ? work.kept_in : work.kept_in / name)));
}

void publish(const CaptureRequest& request, const CapturingRun& run, const Path& staged,
             const Path& output, CaptureResult& result) {
  // Hidden folders hold captures that a killed application left half written.
  for (const fs::directory_entry& entry : fs::directory_iterator(staged))
    if (entry.path().filename().string().starts_with('.')) fs::remove_all(entry.path());
  make_folders(output.parent_path());
  if (move_if_vacant(staged, output)) return;
  const os::WriteLock lock(output);
  std::string reason = why_not_replace(request, run, result, staged, output);
  try {
    if (reason.empty())
      return note_carried_work(request, replace_captures(staged, output), result.notes);
  } catch (const Error& error) {
    // Windows does not move a folder while a file in it is open.
    if (!fs::exists(staged)) throw;
    reason = strf("the system refused ({})", error.what());
  }
  result.output = shown_beside(request, move_beside(staged, output, "new"));
  for (NewCapture& one : result.captures)
    one.capture.path = request.run.makes_set()
                           ? (result.output / Path(one.capture.path).filename()).string()
                           : result.output;
  result.notes.add(strf("{} is not replaced, because {}. What was captured is in {}",
                        request.output.string(), reason, result.output));
  result.raise(kCouldNot);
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
  options.replay = request.replay;
  options.replays_steps = request.prove;
  options.trims_steps = request.trim.drop;
  options.adds_context = options.top > 0 && request.context && request.prove && request.trim.drop &&
                         !request.trim.hash_outputs;
  const CapturingRun run = run_capturing(options, staged);
  if (!has_captures(staged)) return nothing_captured(request.run, run.ran);

  CaptureResult result;
  result.output = request.output.string();
  const std::vector<Path> paths = store.open(staged).captures;
  try {
    keep_proved(paths, run, request, result);
  } catch (const Error&) {
    if (os::interruption() == 0 || is_vacant(output)) throw;
    throw Error::could_not(
        "interrupted, so {} is not replaced. What was captured is in {}; `vkreplay trim` proves it",
        request.output.string(), shown_beside(request, move_beside(staged, output, "new")));
  }
  describe_run(run, paths.size(), request.run, result);
  if (!result.captures.empty()) publish(request, run, staged, output, result);
  return result;
}

}  // namespace vkr::commands
