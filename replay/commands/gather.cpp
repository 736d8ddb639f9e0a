#include "replay/commands/gather.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/commands/branches.h"
#include "replay/commands/history.h"
#include "replay/commands/info.h"
#include "replay/commands/run.h"
#include "replay/commands/stats.h"
#include "replay/process/progress.h"
#include "replay/process/radv.h"

namespace vkr {
namespace {

constexpr size_t kMaxRuns = 10;

class Gatherer {
 public:
  explicit Gatherer(const GatherRequest& request) : request_(request) {}

  void add_file(const Path& file) {
    const std::string name = file.string();
    const Json json = parse_json(read_file(file, kMaxJsonBytes), name);
    const Field root(json, name);
    if (json.is_object() && json.value("format", Json()) == "vkreplay-profile") {
      root.expect_format("vkreplay-profile", 1);
      return add("profile", name, json);
    }
    if (!json.is_object() || !json.contains("result_of"))
      throw Error::bad_input("{} is neither a profile nor what a command prints with --json", name);
    if (root["schema"].u32() != 1) root["schema"].fail("is newer than this vkreplay knows");
    add(root["result_of"].string(), name, json);
  }

  void add_capture(const Path& path) {
    process::progress(strf("gathering {}", path.string()));
    const CaptureFolder folder(path);
    Json facts = info({path}).json;
    std::vector<VariantSpec> edits;
    if (has_source(folder)) {
      facts["patch"] = load_source(folder).patch();
      if (!facts["patch"].get<std::string>().empty()) edits = or_edited({});
    }
    add("info", path.string(), facts);
    const Json runs = history({path}).json;
    add_notes(json, runs.value("notes", Json::array()));
    for (size_t i = 0; i < std::min(runs["runs"].size(), kMaxRuns); ++i) {
      Json run = history({path, runs["runs"][runs["runs"].size() - 1 - i]["number"]}).json["run"];
      run["result"]["patch"] = run["edit"];
      add(run["command"], strf("run {}, {}", run["number"].dump(), run["time"].get<std::string>()),
          run["result"]);
    }
    if (runs["runs"].size() > kMaxRuns)
      add_notes(json, {strf("of {}, only the last {} runs are shown", path.string(), kMaxRuns)});
    const bool replays = request_.replays && !folder.capture().lost_device;
    const std::string& driver = request_.replay.isolation.driver;
    // A RADV that only compiles can replay nothing.
    ReplayOptions replay = request_.replay;
    if (!request_.targets.empty()) replay.isolation.driver.clear();
    if (replays) attempt("run", path, [&] { return run({.path = path, .replay = replay}); });
    if (replays || !request_.targets.empty())
      attempt("stats", path, [&] {
        return stats({.path = path,
                      .variants = edits,
                      .targets = request_.targets,
                      .drivers = driver.empty() ? std::vector<std::string>() : std::vector{driver},
                      .replay = replay,
                      .isa = {.diff = !edits.empty()}});
      });
    if (replays && has_source(folder))
      attempt("branches", path, [&] { return branches({.path = path, .replay = replay}); });
  }

  Json json = {{"parts", Json::array()}, {"notes", Json::array()}};

 private:
  void add(const std::string& kind, const std::string& origin, const Json& result) {
    if (kind == "try" && result.contains("replay")) add("compare", origin, result["replay"]);
    for (const Json& one : result.contains("captures") ? result["captures"] : Json::array({result}))
      json["parts"].push_back({{"kind", kind}, {"origin", origin}, {"result", one}});
  }

  void attempt(const char* kind, const Path& path, const std::function<Result()>& command) {
    try {
      add(kind, "now", command().json);
    } catch (const Error& error) {
      os::throw_if_interrupted();
      add_notes(json, {strf("`{}` of {} is left out: {}", kind, path.string(), error.what())});
    }
  }

  const GatherRequest& request_;
};

}  // namespace

Result gather(const GatherRequest& request) {
  for (const std::string& target : request.targets) process::find_chip(target);
  Gatherer gatherer(request);
  for (const Path& path : request.paths) {
    if (fs::is_regular_file(capture_path(path)))
      gatherer.add_file(path);
    else
      for (const Path& capture : list_captures(path)) gatherer.add_capture(capture);
  }
  return {gatherer.json};
}

}  // namespace vkr
