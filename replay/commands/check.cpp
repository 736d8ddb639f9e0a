#include "replay/commands/check.h"

#include <deque>

#include "common/os/deadline.h"
#include "replay/commands/findings.h"
#include "replay/jobs/set_variants.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

Json replay_and_check(const CaptureFolder& folder, const Shader& captured,
                      const std::optional<Shader>& variant, const ReplayOptions& replay,
                      const CheckOptions& options) {
  Replayer replayer(folder, replay, {&captured, variant ? &*variant : &captured});
  const Program original = replayer.build(captured);
  Json json = {{"device", device_json(replayer.replay_device().physical())}};
  add_notes(json, replayer.replay_device().notes);
  add_notes(json, original.shader.notes);
  if (!replayer.replay_device().executes()) {
    json["check"] = not_checked_json(kRunsNothing);
    return json;
  }
  Checker checker(replayer, original, options);
  if (variant) {
    const Program program = replayer.build(*variant);
    add_notes(json, program.shader.notes);
    json["check"] = check_json(checker.check(program));
  } else {
    json["check"] = check_json(checker.original_check());
  }
  return json;
}

Json failed_json(const Path& path, const process::ChildFailure& failure) {
  Json json = {{"path", path.string()}};
  try {
    json = identity_json(CaptureFolder(path));
  } catch (const Error&) {
    // The mishap says so.
  }
  json.update({{"check", not_checked_json(failure.message)},
               {"error", error_json(failure.status, failure.message)},
               {"wall_s", 0}});
  return json;
}

}  // namespace

std::vector<Result> check_each(const std::vector<Path>& paths, const process::Isolation& isolation,
                               const CaptureWork& work) {
  const auto on_one_device = [](const std::function<void()>& loop) {
    const DeviceReuse reuse;
    loop();
  };
  const std::vector<process::Outcome> outcomes = process::run_each_isolated(
      isolation, paths.size(), on_one_device, [&](size_t i, const process::Send& send) {
        if (paths.size() > 1)
          process::progress(
              strf("{} of {}: {}", i + 1, paths.size(), paths[i].filename().string()));
        const Deadline watch;
        const CaptureFolder folder(paths[i]);
        work(i, folder, [&](const Json& found) {
          Json json = identity_json(folder);
          json.update(found);
          json["wall_s"] = watch.elapsed_s();
          send(json);
        });
      });
  std::vector<Result> results;
  for (size_t i = 0; i < paths.size(); ++i) {
    const auto& [sent, failure] = outcomes[i];
    if (sent.empty()) {
      results.push_back({failed_json(paths[i], *failure), failure->status});
      continue;
    }
    Json json = Json::parse(sent);
    if (failure) add_notes(json, {failure->message});
    results.push_back({json, status_of_check(json["check"])});
  }
  return results;
}

Result check(const CheckRequest& request) {
  Result all{{{"captures", Json::array()}}};
  std::deque<SetVariants> sets;
  std::vector<Path> paths;
  std::vector<const SetVariants*> owners;
  std::map<size_t, Error> unopened;
  for (const Path& given : request.paths) {
    try {
      const SetVariants& set = sets.emplace_back(given, std::vector{request.variant},
                                                 request.selector, request.replay.compiler);
      paths.insert(paths.end(), set.paths().begin(), set.paths().end());
      owners.resize(paths.size(), &set);
      add_notes(all.json, set.notes());
    } catch (const Error& error) {
      // With others to check, it becomes one failed entry among them.
      if (request.paths.size() == 1) throw;
      unopened.emplace(paths.size(), error);
      paths.push_back(given);
      owners.push_back(nullptr);
    }
  }
  const std::vector<std::string> drivers =
      request.drivers.empty() ? std::vector<std::string>{""} : request.drivers;
  std::vector<std::vector<Result>> by_driver;
  for (const std::string& driver : drivers) {
    process::Isolation isolation = request.replay.isolation;
    isolation.driver = driver;
    by_driver.push_back(check_each(
        paths, isolation, [&](size_t i, const CaptureFolder& folder, const process::Send& send) {
          if (owners[i] == nullptr) throw Error(unopened.at(i));
          const auto maker = owners[i]->maker_for(folder);
          std::optional<Shader> variant;
          if (!request.variant.empty()) variant = maker->make(request.variant);
          send(replay_and_check(folder, maker->captured(), variant, request.replay, request.check));
        }));
  }
  for (size_t i = 0; i < paths.size(); ++i)
    for (size_t d = 0; d < drivers.size(); ++d) {
      Result& result = by_driver[d][i];
      if (const auto found = unopened.find(i); found != unopened.end())
        result = {failed_json(paths[i], {found->second.status(), found->second.what()}),
                  found->second.status()};
      result.json["variant"] = request.variant.empty() ? Json() : Json(request.variant.label());
      result.json["tolerance"] = tolerance_options(request.check);
      result.json["driver"] = drivers[d].empty() ? Json() : Json(drivers[d]);
      all.json["captures"].push_back(result.json);
      all.status = worse(all.status, result.status);
    }
  return all;
}

}  // namespace vkr
