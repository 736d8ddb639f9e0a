#include "replay/commands/capture.h"

#include <algorithm>
#include <cstdio>

#include "replay/commands/findings.h"
#include "replay/commands/profiling.h"
#include "replay/process/application.h"

namespace vkr {
namespace {

void expect_free(const CaptureRequest& request, const Path& output) {
  if (is_vacant(output)) return;
  if (!request.force)
    throw Error::bad_input("{} already exists; name another folder, or pass --force to replace it",
                           request.output.string());
  if (!holds_only_captures(output))
    throw Error::bad_input("{} is not a capture or a set, so --force will not replace it",
                           request.output.string());
}

bool makes_set(const CaptureRequest& request) { return request.each || request.top > 0; }

std::vector<measure::Row> rows_of(const CaptureRequest& request, const log::Log& log) {
  return measure::rank(log, request.window, {.few_pushes = true});
}

std::vector<Pick> costliest(const CaptureRequest& request, const log::Log& log) {
  const std::vector<uint64_t> occurrences = measure::occurrences(log);
  std::vector<Pick> picks;
  for (const measure::Row& row : rows_of(request, log)) {
    const log::Shape& shape = log.shapes[log.dispatches[row.typical].shape];
    if (picks.size() < request.top && row.time.samples > 0 && !shape.key.pipeline.shader.empty() &&
        is_selected(request.selector, shape))
      picks.push_back({shape.key.pipeline.shader, shape.key.groups, occurrences[row.typical]});
  }
  if (picks.empty())
    throw Error::could_not("none of the application's {} was timed and matches {}",
                           count_text(log.dispatches.size(), "dispatch"),
                           request.selector.describe());
  return picks;
}

struct Runs {
  process::ApplicationResult capturing;
  log::Log log;
  bool logged_to_end = false;
  size_t expected = 0;  // Captures, where their number is known beforehand.
};

// For --top the application runs twice: to be timed, and to be captured.
Runs run_under_layer(const CaptureRequest& request, const Path& output) {
  process::ApplicationRun run{
      request.application, {}, request.replay.isolation.driver, request.quiet_stdout};
  Runs runs;
  if (request.top > 0) {
    ProfiledRun timed = run_profiled(run);
    expect_dispatches(timed, request.application[0]);
    const std::vector<Pick> picks = costliest(request, timed.log);
    runs = {{}, std::move(timed.log), true, picks.size()};
    run.request = {{"VKREPLAY_PICKS", picks_text(picks)}};
  } else {
    const Selector& selector = request.selector;
    run.request = {{"VKREPLAY_NAME", selector.name},
                   {"VKREPLAY_SHADER", selector.shader},
                   {"VKREPLAY_GROUPS", selector.groups ? groups_text(*selector.groups) : ""},
                   {"VKREPLAY_OCCURRENCE", strf("{}", request.occurrence)},
                   {"VKREPLAY_EACH", request.each ? "1" : ""}};
  }
  run.request["VKREPLAY_OUTPUT"] = output.string();
  if (request.stop)
    run.should_stop = [&](const process::LayerStatus& news) {
      return news.capturers.size() + news.failures.size() >= std::max<size_t>(runs.expected, 1);
    };
  if (request.top > 0 || !request.profiles) {
    runs.capturing = process::run_application(run);
    return runs;
  }
  ProfiledRun both = run_profiled(run);
  return {both.ran, std::move(both.log), !both.ran.stopped && both.ran.exit.signal == 0};
}

void note_in_application(const Path& path, const Runs& runs,
                         const std::vector<measure::Row>& rows) {
  Capture capture = CaptureFolder(path).capture();
  if (!add_in_application(capture, runs.log, rows, runs.logged_to_end) && runs.expected > 0)
    capture.notes.emplace_back(
        "the application ran otherwise the second time, so this is not a shape that was timed");
  replace_file(path / "capture.json", bytes_of(json_text(capture_to_json(capture))));
}

Result nothing_captured(const CaptureRequest& request, const process::ApplicationResult& ran) {
  const process::LayerStatus& news = ran.layer;
  std::string message = join(news.failures, "\n");
  if (!news.loaded)
    message = process::explain_not_loaded(request.application[0]);
  else if (message.empty() && !makes_set(request) && news.matches > request.occurrence)
    message =
        "the dispatch was submitted, but the application ended before the capture was written";
  else if (message.empty())
    message = explain_no_match(request.selector, request.occurrence, news.matches, news.seen);
  if (!ran.exit.ok() && !ran.stopped)
    message = strf("{} {}, and {}", request.application[0], ran.exit.describe(), message);
  Json seen = Json::array();
  for (const SeenDispatch& dispatch : closest_dispatches(request.selector, news.seen, 100))
    seen.push_back({{"name", dispatch.name},
                    {"shader", dispatch.shader},
                    {"groups", dispatch.groups},
                    {"count", dispatch.count}});
  return {{{"error", error_json(kCouldNot, "nothing was captured: " + message)}, {"seen", seen}},
          kCouldNot};
}

std::vector<Result> prove(const std::vector<Path>& paths, const CaptureRequest& request) {
  std::vector<Result> results;
  if (request.prove) results = prove_and_trim(paths, request.replay, request.trim);
  // A shader that differs from itself, or writes nothing, is still captured truly.
  for (Result& result : results)
    if (!result.json.contains("error") && result.json["check"]["verdict"] != "differs")
      result.status = kFine;
  for (size_t i = results.size(); i < paths.size(); ++i) {
    const CaptureFolder folder(paths[i]);
    Json& json = results.emplace_back(Result{identity_json(folder)}).json;
    json.update({{"check", not_checked_json("--no-validate was given")},
                 {"notes", folder.capture().notes},
                 {"trimmed", false},
                 {"outputs_hashed", false},
                 {"size_on_disk_bytes", folder.size_on_disk_bytes()}});
  }
  return results;
}

void publish(const CaptureRequest& request, const Path& staged, const Path& output) {
  if (move_if_vacant(staged, output)) return;
  expect_free(request, output);
  // The old one lands in the scratch folder, and goes with it.
  exchange_folders(staged, output);
}

}  // namespace

bool holds_only_captures(const Path& folder) {
  const auto is_ours = [](const Path& path) {
    return fs::exists(path / "capture.json") &&
           (fs::exists(path / "shader.spv") || fs::exists(path / "blobs"));
  };
  if (!fs::is_directory(fs::symlink_status(folder))) return false;
  return is_ours(folder) ||
         std::ranges::all_of(fs::directory_iterator(folder), [&](const fs::directory_entry& entry) {
           return is_ours(entry.path()) ||
                  entry.path().filename().string().starts_with(".vkreplay-");
         });
}

Result capture(const CaptureRequest& request) {
  if (request.each && request.stop)
    throw Error::bad_input(
        "--stop cannot go with --each: a set is whole only when the application ends");
  if (request.top > 0 && (request.each || request.occurrence != 0 || !request.profiles))
    throw Error::bad_input(
        "--top chooses its dispatches by a profile, so it goes with none of --each, --occurrence "
        "and --no-profile");
  if (request.trim.hash_outputs && !(request.prove && request.trim.drop))
    throw Error::bad_input("--hash-outputs goes with neither --no-trim nor --no-validate");
  const Path output = absolute_path(request.output);
  expect_free(request, output);
  // Folders on the way to the output are made only once there is something to put there.
  Path near = output.parent_path();
  while (!fs::exists(near)) near = near.parent_path();
  const ScratchFolder scratch(near);
  const Path staged = scratch.path() / "capture";

  const Runs runs = run_under_layer(request, staged);
  const process::ApplicationResult& ran = runs.capturing;
  if (!is_capture(staged) && ran.layer.capturers.empty()) return nothing_captured(request, ran);

  Result all{{{"output", request.output.string()},
              {"captures", Json::array()},
              {"failed", Json::array()}}};
  const std::vector<Path> paths = list_captures(staged);
  const std::vector<measure::Row> rows = rows_of(request, runs.log);
  for (const Path& path : paths) note_in_application(path, runs, rows);
  std::vector<Result> proofs = prove(paths, request);
  for (size_t i = 0; i < paths.size(); ++i) {
    const Path& path = paths[i];
    Result& result = proofs[i];
    result.json["in_application"] =
        in_application_to_json(CaptureFolder(path).capture().in_application);
    result.json["path"] =
        (makes_set(request) ? request.output / path.filename() : request.output).string();
    if (result.status != kFine) fs::remove_all(path);
    all.json[result.status == kFine ? "captures" : "failed"].push_back(result.json);
    all.status = worse(all.status, result.status == kBadInput ? kCouldNot : result.status);
  }
  if (request.top > 0) {
    auto& captures = all.json["captures"].get_ref<Json::array_t&>();
    std::ranges::stable_sort(captures, std::greater(), [](const Json& one) {
      return one["in_application"].is_null() ? Json() : one["in_application"]["share"];
    });
  }
  all.json["refused"] = makes_set(request) ? ran.layer.failures : std::vector<std::string>();
  if (const size_t settled = paths.size() + ran.layer.failures.size(); settled < runs.expected)
    all.json["refused"].push_back(
        strf("{} of the costliest shapes did not come as often when the application ran again",
             runs.expected - settled));
  if (!all.json["refused"].empty()) all.status = worse(all.status, kCouldNot);
  all.json["application"] = application_json(ran);
  add_notes(all.json, unsteadiness(runs.log, rows));
  add_notes(all.json, makes_set(request) ? std::vector<std::string>() : ran.layer.failures);
  if (!ran.exit.ok() && !ran.stopped)
    add_notes(all.json, {strf("{} {}", request.application[0], ran.exit.describe())});
  if (all.json["captures"].empty()) return all;

  // What a killed application left half written.
  for (const fs::directory_entry& entry : fs::directory_iterator(staged))
    if (entry.path().filename().string().starts_with('.')) fs::remove_all(entry.path());
  make_folders(output.parent_path());
  publish(request, staged, output);
  return all;
}

}  // namespace vkr
