// Every command returns the object that --json prints. Text and the other reports are made from it.
#pragma once

#include <functional>

#include "common/base/error.h"
#include "common/format/capture_folder.h"
#include "common/json/json.h"

namespace vkr {

struct Result {
  Json json = Json::object();
  ExitStatus status = kFine;
};

// The one to exit with: bad input, then a difference, then what could not be done.
ExitStatus worse(ExitStatus a, ExitStatus b);

Json error_json(ExitStatus status, const std::string& message);

// Adds those of `notes` that are new to json["notes"].
void add_notes(Json& json, const std::vector<std::string>& notes);
// Sets json[key] to null, and says why in json["unmeasured"][key].
void set_unmeasured(Json& json, const char* key, const std::string& reason);

// Puts the paths of packs in place of those of their temporary copies.
void name_packs(Json& json);

// "path", "name", "shader" and "groups".
Json identity_json(const CaptureFolder& folder);

// For a capture, the command's result. For a set, {"captures": [...]} with each one's result or
// error.
Result for_each_capture(const Path& path,
                        const std::function<Result(const CaptureFolder&)>& command);
// The same, for only these of its captures.
Result for_each_capture(const Path& path, const std::vector<Path>& paths,
                        const std::function<Result(const CaptureFolder&)>& command);

}  // namespace vkr
