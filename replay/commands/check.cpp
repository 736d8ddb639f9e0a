#include "replay/commands/check.h"

#include "replay/commands/findings.h"
#include "replay/engine/deadline.h"
#include "replay/launch/signals.h"

namespace vkr {
namespace {

Json replay_and_check(const CaptureFolder& folder, const Shader& captured,
                      const std::optional<Shader>& variant, const ReplayOptions& replay,
                      const CheckOptions& options) {
  Replayer replayer(folder, replay, {&captured, variant ? &*variant : &captured});
  const Program original = replayer.build(captured);
  Json json = {{"device", device_json(replayer.host().physical())}, {"digests", Json::array()}};
  add_notes(json, replayer.host().notes);
  add_notes(json, original.shader.notes);
  if (!replayer.host().executes()) {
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
  if (checker.footprint().obstacle.empty() &&
      checker.original_check().verdict <= Verdict::kNotChecked)
    for (size_t i = 0; i < folder.capture().regions.size(); ++i) {
      const WrittenDigest digest = checker.footprint().digest(i);
      json["digests"].push_back({digest.size_bytes, digest.hash});
    }
  return json;
}

}  // namespace

Result check_capture(const Path& path, const VariantSpec& variant_spec, const ReplayOptions& replay,
                     const CheckOptions& options, std::vector<WrittenDigest>* digests) {
  const Deadline watch;
  Result result{{{"path", path.string()}}};
  Json& json = result.json;
  try {
    const CaptureFolder folder(path);
    json = identity_json(folder);
    VariantMaker maker(folder, replay.compiler);
    const Shader& captured = maker.captured();
    std::optional<Shader> variant;
    if (!variant_spec.empty()) variant = maker.make(variant_spec);
    json.update(launch::isolated_result(replay.isolation, [&] {
      return replay_and_check(folder, captured, variant, replay, options);
    }));
    if (digests != nullptr)
      for (const Json& digest : json["digests"]) digests->push_back({digest[0], digest[1]});
    json.erase("digests");
    result.status = status_of_check(json["check"]);
  } catch (const Error& error) {
    launch::throw_if_interrupted();
    json["check"] = not_checked_json(error.what());
    json["error"] = error_json(error.status(), error.what());
    result.status = error.status();
  }
  json["wall_s"] = watch.elapsed_s();
  return result;
}

Result check(const CheckRequest& request) {
  std::vector<Path> paths;
  for (const Path& given : request.paths) {
    try {
      for (const Path& path : list_captures(given)) paths.push_back(path);
    } catch (const Error&) {
      // With others to check, it becomes one failed entry among them.
      if (request.paths.size() == 1) throw;
      paths.push_back(given);
    }
  }
  Result all{{{"captures", Json::array()}}};
  for (const Path& path : paths)
    for (const std::string& driver :
         request.drivers.empty() ? std::vector<std::string>{""} : request.drivers) {
      ReplayOptions replay = request.replay;
      replay.isolation.driver = driver;
      Result result = check_capture(path, request.variant, replay, request.check);
      result.json["driver"] = driver.empty() ? Json() : Json(driver);
      all.json["captures"].push_back(result.json);
      all.status = worse(all.status, result.status);
    }
  return all;
}

}  // namespace vkr
