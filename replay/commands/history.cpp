#include "replay/commands/history.h"

#include <algorithm>

#include "common/format/pack.h"
#include "common/os/system.h"

namespace vkr {
namespace {

constexpr uint64_t kHistoryVersion = 1;

std::map<uint64_t, Path> runs_of(const CaptureFolder& folder) {
  std::map<uint64_t, Path> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(path_inside(folder.path(), "history"), absent))
    if (const auto number = parse_unsigned(entry.path().stem().string());
        number && *number <= UINT32_MAX && entry.path().extension() == ".json")
      runs[*number] = Path("history") / entry.path().filename();
  return runs;
}

Json read_run(const CaptureFolder& folder, uint64_t number, const Path& file) {
  const std::string name = (folder.path() / file).string();
  const Json json = parse_json(read_file_inside(folder.path(), file, kMaxJsonBytes), name);
  const Field root(json, name);
  root.expect_format("vkreplay-history", kHistoryVersion);
  Json variants = Json::array();
  for (const Field& variant : root["result"]["variants"].items()) {
    const auto ratio = variant.find("time_ratio");
    variants.push_back({{"label", variant["label"].string()},
                        {"verdict", variant["verdict"].string()},
                        {"time_ratio", ratio ? Json(ratio->real()) : Json()},
                        {"check", {{"verdict", variant["check"]["verdict"].string()}}}});
    if (const auto error = variant.find("error")) variants.back()["error"] = error->json();
  }
  return {{"number", number},
          {"time", root["time"].string()},
          {"command", root["command"].string()},
          {"variants", variants},
          {"edit", root["edit"].string()},
          {"files", root["files"].json()},
          {"result", root["result"].json()}};
}

}  // namespace

void add_to_history(const CaptureFolder& folder, const char* command, VariantMaker& maker,
                    const std::vector<VariantSpec>& variants, Json& result) {
  try {
    if (!pack_of(folder.path()).empty())
      throw Error::could_not("a pack is only read; `vkreplay unpack` makes a folder of it");
    const bool edited = std::ranges::any_of(variants, [](const VariantSpec& variant) {
      return variant.uses_edits() || variant.source == VariantSpec::kGlsl;
    });
    const Json run = {{"format", "vkreplay-history"},
                      {"version", kHistoryVersion},
                      {"time", os::utc_time_text()},
                      {"command", command},
                      {"edit", edited && maker.source() != nullptr ? maker.source()->patch() : ""},
                      {"files", maker.files_read()},
                      {"result", result}};
    const Path history = path_inside(folder.path(), "history");
    make_folders(history);
    const ScratchFolder scratch(history);
    write_file(scratch.path() / "run", bytes_of(json_text(run)));
    const std::map<uint64_t, Path> runs = runs_of(folder);
    // Creating the name first keeps two runs at the same time from taking one number.
    for (uint64_t number = runs.empty() ? 1 : runs.rbegin()->first + 1;; ++number) {
      const Path file = history / strf("{:04}.json", number);
      if (!create_new_file(file)) continue;
      fs::rename(scratch.path() / "run", file);
      result["history"] = number;
      return;
    }
  } catch (const Error& error) {
    add_notes(result, {strf("this run is not kept in the history: {}", error.what())});
  }
}

Result history(const HistoryRequest& request) {
  return for_each_capture(request.path, [&](const CaptureFolder& folder) {
    const std::map<uint64_t, Path> runs = runs_of(folder);
    Result result{identity_json(folder)};
    if (request.show) {
      if (!runs.contains(*request.show))
        throw Error::bad_input("{} has no run {}", folder.path().string(), *request.show);
      result.json["run"] = read_run(folder, *request.show, runs.at(*request.show));
      return result;
    }
    result.json["runs"] = Json::array();
    for (const auto& [number, file] : runs) {
      try {
        Json run = read_run(folder, number, file);
        for (const char* bulky : {"result", "files"}) run.erase(bulky);
        result.json["runs"].push_back(run);
      } catch (const Error& error) {
        add_notes(result.json, {error.what()});
        result.status = kBadInput;
      }
    }
    return result;
  });
}

}  // namespace vkr
