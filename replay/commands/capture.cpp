#include "replay/commands/capture.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "replay/commands/check.h"
#include "replay/commands/findings.h"
#include "replay/launch/application.h"

namespace vkr {
namespace {

// --force must not turn a slip such as `-o .` into the loss of a folder of other things.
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

void expect_free(const CaptureRequest& request, const Path& output) {
  if (is_vacant(output)) return;
  if (!request.force)
    throw Error::bad_input("{} already exists; name another folder, or pass --force to replace it",
                           request.output.string());
  if (!holds_only_captures(output))
    throw Error::bad_input("{} is not a capture or a set, so --force will not replace it",
                           request.output.string());
}

launch::ApplicationResult run_under_layer(const CaptureRequest& request, const Path& output) {
  const Selector& selector = request.selector;
  launch::ApplicationRun run{
      request.application,
      {{"VKREPLAY_OUTPUT", output.string()},
       {"VKREPLAY_NAME", selector.name},
       {"VKREPLAY_SHADER", selector.shader},
       {"VKREPLAY_GROUPS", selector.groups ? groups_text(*selector.groups) : ""},
       {"VKREPLAY_OCCURRENCE", strf("{}", request.occurrence)},
       {"VKREPLAY_EACH", request.each ? "1" : ""}},
      request.replay.isolation.driver,
      request.quiet_stdout};
  if (request.stop)
    run.should_stop = [](const launch::LayerNews& news) {
      return !news.capturers.empty() || !news.failures.empty();
    };
  return launch::run_application(run);
}

Result nothing_captured(const CaptureRequest& request, const launch::ApplicationResult& ran) {
  const launch::LayerNews& news = ran.news;
  std::string message = join(news.failures, "\n");
  if (!news.loaded)
    message = launch::explain_not_loaded(request.application[0]);
  else if (message.empty() && !request.each && news.matches > request.occurrence)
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

// Replays the capture, and notes in it which bytes the dispatch wrote.
Result prove(const Path& path, const CaptureRequest& request) {
  if (!request.prove) {
    Result result{identity_json(CaptureFolder(path))};
    result.json["check"] = not_checked_json("--no-validate was given");
    return result;
  }
  std::vector<WrittenDigest> digests;
  Result result = check_capture(path, {}, request.replay, {}, &digests);
  // A shader that differs from itself, or writes nothing, is still captured truly.
  if (!result.json.contains("error") && result.json["check"]["verdict"] != "differs")
    result.status = kFine;
  if (digests.empty()) return result;
  Capture capture = CaptureFolder(path).capture();
  for (size_t i = 0; i < digests.size(); ++i) capture.regions[i].written = digests[i];
  replace_file(path / "capture.json", bytes_of(json_text(capture_to_json(capture))));
  return result;
}

void publish(const CaptureRequest& request, const Path& staged, const Path& output) {
  if (move_if_vacant(staged, output)) return;
  expect_free(request, output);
  // The old one lands in the scratch folder, and goes with it.
  if (renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, output.c_str(), RENAME_EXCHANGE) == 0) return;
  const Path old = staged.parent_path() / "old";
  if (!move_if_vacant(output, old) || !move_if_vacant(staged, output)) {
    move_if_vacant(old, output);
    throw Error::could_not("cannot replace {}: {}", output.string(), errno_text());
  }
}

}  // namespace

Result capture(const CaptureRequest& request) {
  if (request.each && request.stop)
    throw Error::bad_input(
        "--stop cannot go with --each: a set is whole only when the application ends");
  const Path output = absolute_path(request.output);
  expect_free(request, output);
  // Folders on the way to the output are made only once there is something to put there.
  Path near = output.parent_path();
  while (!fs::exists(near)) near = near.parent_path();
  const ScratchFolder scratch(near);
  const Path staged = scratch.path() / "capture";

  const launch::ApplicationResult ran = run_under_layer(request, staged);
  if (!is_capture(staged) && ran.news.capturers.empty()) return nothing_captured(request, ran);

  Result all{{{"output", request.output.string()},
              {"captures", Json::array()},
              {"failed", Json::array()}}};
  const std::vector<Path> paths = list_captures(staged);
  for (const Path& path : paths) {
    Result result = prove(path, request);
    result.json["path"] =
        (request.each ? request.output / path.filename() : request.output).string();
    if (result.status == kFine)
      result.json["size_on_disk_bytes"] = CaptureFolder(path).size_on_disk_bytes();
    else
      fs::remove_all(path);
    all.json[result.status == kFine ? "captures" : "failed"].push_back(result.json);
    all.status = worse(all.status, result.status == kBadInput ? kCouldNot : result.status);
  }
  all.json["refused"] = request.each ? ran.news.failures : std::vector<std::string>();
  if (!all.json["refused"].empty()) all.status = worse(all.status, kCouldNot);
  all.json["application"] = {{"exit_code", ran.exit.signal == 0 ? Json(ran.exit.code) : Json()},
                             {"signal", ran.exit.signal != 0 ? Json(ran.exit.signal) : Json()},
                             {"stopped", ran.stopped},
                             {"wall_s", ran.wall_s}};
  add_notes(all.json, request.each ? std::vector<std::string>() : ran.news.failures);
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
