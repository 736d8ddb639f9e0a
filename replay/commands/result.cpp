#include "replay/commands/result.h"

#include <algorithm>

#include "common/format/pack.h"
#include "common/os/signals.h"
#include "replay/process/progress.h"

namespace vkr {

ExitStatus worse(ExitStatus a, ExitStatus b) {
  for (const ExitStatus status : {kBadInput, kDiffers, kCouldNot})
    if (a == status || b == status) return status;
  return kFine;
}

Json error_json(ExitStatus status, const std::string& message) {
  return {{"status", status}, {"message", message}};
}

void add_notes(Json& json, const std::vector<std::string>& notes) {
  if (!json.contains("notes")) json["notes"] = Json::array();
  Json& all = json["notes"];
  for (const std::string& note : notes)
    if (std::find(all.begin(), all.end(), note) == all.end()) all.push_back(note);
}

void set_unmeasured(Json& json, const char* key, const std::string& reason) {
  json[key] = nullptr;
  json["unmeasured"][key] = reason;
}

void name_packs(Json& json) {
  for (std::vector<Json*> pending{&json}; !pending.empty();) {
    Json& value = *pending.back();
    pending.pop_back();
    if (value.is_string()) value = with_pack_names(value);
    if (!value.is_structured()) continue;
    for (Json& part : value) pending.push_back(&part);
  }
}

Json identity_json(const CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  return {{"path", folder.path().string()},
          {"name", display_name(capture)},
          {"shader", capture.shader},
          {"groups", capture.groups}};
}

Result for_each_capture(const Path& path,
                        const std::function<Result(const CaptureFolder&)>& command) {
  return for_each_capture(path, list_captures(path), command);
}

Result for_each_capture(const Path& path, const std::vector<Path>& paths,
                        const std::function<Result(const CaptureFolder&)>& command) {
  if (is_capture(capture_path(path))) return command(CaptureFolder(paths[0]));
  Result all{{{"path", path.string()}, {"captures", Json::array()}}};
  for (const Path& one : paths) {
    process::progress(strf("{} of {}: {}", all.json["captures"].size() + 1, paths.size(),
                           one.filename().string()));
    Result result;
    try {
      result = command(CaptureFolder(one));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      result = {{{"path", one.string()}, {"error", error_json(error.status(), error.what())}},
                error.status()};
    }
    all.json["captures"].push_back(result.json);
    all.status = worse(all.status, result.status);
  }
  return all;
}

}  // namespace vkr
