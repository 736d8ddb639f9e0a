#include "replay/commands/profile.h"

#include <algorithm>

#include "replay/commands/profiling.h"
#include "replay/profile/trace.h"

namespace vkr {
namespace {

std::string capture_command(const log::Shape& shape, uint64_t occurrence,
                            const ProfileRequest& request) {
  std::vector<std::string> words{
      "vkreplay",
      "capture",
      "-o",
      file_name_part(shape.key.pipeline.name.empty() ? shape.key.pipeline.shader
                                                     : shape.key.pipeline.name),
      "--shader",
      shape.key.pipeline.shader,
      "--groups",
      groups_text(shape.key.groups),
      "--occurrence",
      strf("{}", occurrence)};
  if (!request.driver.empty()) words.insert(words.end(), {"--driver", request.driver});
  words.emplace_back("--");
  words.insert(words.end(), request.application.begin(), request.application.end());
  if (request.application.empty()) words.emplace_back("APPLICATION");
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

Json row_json(const log::Log& log, const measure::Row& row, double all_ns, uint64_t occurrence,
              const ProfileRequest& request) {
  const log::Dispatch& typical = log.dispatches[row.typical];
  const log::Shape& shape = log.shapes[typical.shape];
  const log::Arguments& arguments = log.arguments[typical.arguments];
  // An indirect dispatch has its grid on the GPU.
  const double invocations = static_cast<double>(shape.workgroup_invocations) *
                             shape.key.groups[0] * shape.key.groups[1] * shape.key.groups[2];
  Json json = {
      {"name", shape.key.pipeline.name},
      {"label", shape.label},
      {"shader", shape.key.pipeline.shader},
      {"groups", shape.key.groups},
      {"count", row.members.size()},
      {"timed", row.time.samples},
      {"overlapped", row.overlapped},
      {"total_ns", row.total_ns},
      {"share", all_ns > 0 ? row.total_ns / all_ns : 0},
      {"median_ns", row.time.median},
      {"spread", row.time.spread()},
      {"min_ns", row.time.min},
      {"max_ns", row.time.max},
      {"invocations", invocations > 0 ? Json(invocations) : Json()},
      {"ns_per_invocation", invocations > 0 ? Json(row.time.median / invocations) : Json()}};
  if (row.time.samples == 0)
    for (const char* key :
         {"total_ns", "share", "median_ns", "spread", "min_ns", "max_ns", "ns_per_invocation"})
      set_unmeasured(json, key, "the device gave no timestamps for it");
  json.update(
      {{"device", log.devices[typical.device].info.name},
       {"specialization", pipeline_to_json(shape.key.pipeline.state)["specialization"]},
       {"required_subgroup_size", shape.key.pipeline.state.required_subgroup_size},
       {"push_kinds", row.push_kinds},
       {"push_constants", request.split.push ? Json(to_hex(arguments.push_constants)) : Json()},
       {"sizes_bytes", request.split.sizes ? Json::array() : Json()},
       {"occurrence", occurrence},
       {"capture", shape.key.pipeline.shader.empty()
                       ? Json()
                       : Json(capture_command(shape, occurrence, request))}});
  if (request.split.sizes)
    for (const log::BoundRange& range : arguments.ranges)
      json["sizes_bytes"].push_back(range.size_bytes);
  return json;
}

// Before the application runs, so that no long run ends with nowhere to write.
void expect_writable(const Path& file) {
  if (file.empty()) return;
  if (fs::is_directory(file))
    throw Error::bad_input("{} is a folder, and a file is to be written", file.string());
  make_folders(absolute_path(file).parent_path());
  const ScratchFolder trial(absolute_path(file).parent_path());
}

log::Log get_log(const ProfileRequest& request, Json& json) {
  if (!request.log.empty()) {
    if (!request.application.empty() || !request.shaders.empty() || request.light)
      throw Error::bad_input(
          "--log reads a run that is over, so it goes with no application, --light or "
          "--dump-shaders");
    return log::read_log(request.log);
  }
  process::ApplicationRun run{
      request.application,
      {{"VKREPLAY_DUMP_SHADERS",
        request.shaders.empty() ? "" : absolute_path(request.shaders).string()},
       {"VKREPLAY_SIZES", request.split.sizes ? "1" : "0"},
       {"VKREPLAY_REPLACE", os::variable("VKREPLAY_REPLACE")}},
      request.driver,
      request.quiet_stdout};
  ProfiledRun profiled = run_profiled(run, request.light);
  expect_dispatches(profiled, request.application[0]);
  json["application"] = application_json(profiled.ran);
  json["application"]["command"] = request.application;
  add_notes(json, profiled.ran.layer.failures);
  if (!profiled.ran.exit.ok())
    add_notes(json, {strf("{} {}; the profile has the work that was done by then",
                          request.application[0], profiled.ran.exit.describe())});
  return std::move(profiled.log);
}

}  // namespace

Result profile(const ProfileRequest& request) {
  expect_writable(request.output);
  expect_writable(request.trace);
  Result result{{{"schema", 1},
                 {"format", "vkreplay-profile"},
                 {"version", kProfileVersion},
                 {"application", nullptr},
                 {"notes", Json::array()}}};
  Json& json = result.json;
  const log::Log log = get_log(request, json);
  std::vector<measure::Row> rows = measure::rank(log, request.window, request.split);
  if (rows.empty())
    throw Error::could_not("none of the {} is left after --skip and --skip-first",
                           count_text(log.dispatches.size(), "dispatch"));
  add_notes(json, unsteadiness(log, rows));
  const double all_ns = measure::total_ns(rows);
  uint64_t count = 0;
  uint64_t timed = 0;
  for (const measure::Row& row : rows) {
    count += row.members.size();
    timed += row.time.samples;
  }
  json.update({{"mode", log.devices[0].light ? "light" : "exact"},
               {"devices", Json::array()},
               {"count", count},
               {"total_ns", all_ns},
               {"dispatches", Json::array()}});
  for (const log::Device& device : log.devices) {
    const Json entry = {{"name", device.info.name},
                        {"driver_name", device.info.driver_name},
                        {"driver_info", device.info.driver_info}};
    if (std::ranges::count(json["devices"], entry) == 0) json["devices"].push_back(entry);
  }
  std::erase_if(rows, [&](const measure::Row& row) {
    return !is_selected(request.selector, log.shapes[log.dispatches[row.typical].shape]);
  });
  const std::vector<uint64_t> occurrences = measure::occurrences(log);
  for (const measure::Row& row : rows)
    json["dispatches"].push_back(row_json(log, row, all_ns, occurrences[row.typical], request));

  if (rows.empty()) add_notes(json, {strf("no dispatch matched {}", request.selector.describe())});
  if (std::ranges::any_of(rows, &measure::Row::overlapped))
    add_notes(json,
              {"dispatches with no barrier between them share their time by their invocations"});
  if (log.cut_short) add_notes(json, {"the log ends in the middle of a block, which is left out"});
  if (timed == 0) {
    set_unmeasured(json, "total_ns", "the device gave no timestamps");
    result.status = kCouldNot;
  } else if (timed < count) {
    add_notes(json,
              {strf("{} of {} dispatches could not be timed, and count with the mean of their row",
                    count - timed, count)});
  }
  if (!request.trace.empty()) replace_file(request.trace, bytes_of(measure::trace_text(log, rows)));
  if (!request.output.empty()) replace_file(request.output, bytes_of(json_text(json)));
  return result;
}

}  // namespace vkr
