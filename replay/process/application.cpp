#include "replay/process/application.h"

#include <fstream>

#include "common/base/error.h"
#include "common/json/json.h"
#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "replay/process/driver.h"

namespace vkr::process {
namespace {

// VKREPLAY_DATA_DIR and VKREPLAY_LIB_DIR come from CMake, and are relative to the program's folder.
Path beside_program(const char* relative) {
  return (os::this_program().parent_path() / relative).lexically_normal();
}

// Follows the file to which the layer appends its events.
class StatusReader {
 public:
  explicit StatusReader(const Path& path) : file_(path) {}

  const LayerStatus& read() {
    for (std::string piece; std::getline(file_, piece);) {
      line_ += piece;
      if (file_.eof()) break;  // The rest of the line is still to come.
      const Json event = Json::parse(std::exchange(line_, ""), nullptr, false);
      if (event.is_object()) take(event);
    }
    file_.clear();
    return news_;
  }

  LayerStatus finish() {
    read();
    std::map<std::tuple<std::string, std::string, Groups>, SeenDispatch> merged;
    for (const auto& [key, entry] : seen_) {
      const auto& [dispatch, matches] = entry;
      const auto [place, added] =
          merged.try_emplace({dispatch.name, dispatch.shader, dispatch.groups}, dispatch);
      if (!added) place->second.count += dispatch.count;
      news_.matches += matches;
    }
    for (const auto& [key, dispatch] : merged) news_.seen.push_back(dispatch);
    return news_;
  }

 private:
  void take(const Json& event) {
    const std::string kind = event.at("event");
    if (kind == "loaded") news_.loaded = true;
    if (kind == "captured") news_.capturers.push_back(event.at("pid"));
    if (kind == "failed") news_.failures.push_back(event.at("message"));
    if (kind == "seen")
      seen_[{event.at("pid"), event.at("id")}] = {
          {event.at("name"), event.at("shader"), event.at("groups"), event.at("count"),
           event.at("label")},
          event.at("matches")};
  }

  std::ifstream file_;
  std::string line_;
  LayerStatus news_;
  std::map<std::pair<os::ProcessId, uint32_t>, std::pair<SeenDispatch, uint64_t>> seen_;
};

// The process that captured may be a child of a script that we started.
os::Exit stop(os::Child& child, const LayerStatus& news) {
  constexpr int kGraceMs = 3000;
  for (const os::ProcessId id : news.capturers)
    if (id != child.id()) os::terminate_process(id);
  os::terminate_process(child.id());
  if (!child.wait_for(kGraceMs)) child.kill();
  return child.wait();
}

}  // namespace

Path layer_library() {
  Path library = beside_program(VKREPLAY_LIB_DIR) / "libVkLayer_vkreplay.so";
  const Path manifest =
      beside_program(VKREPLAY_DATA_DIR) / "vulkan/implicit_layer.d/VkLayer_vkreplay.json";
  for (const Path& part : {library, manifest})
    if (!fs::exists(part))
      throw Error::could_not(
          "{} is missing; build or install vkreplay again, and move its folders only together",
          part.string());
  return library;
}

os::Environment layer_environment() {
  layer_library();
  os::Environment environment;
  for (const auto& [name, value] : os::all_variables())
    if (name.starts_with("VKREPLAY_") && name != "VKREPLAY_STAGING_MB") environment[name] = "";
  const Path data = beside_program(VKREPLAY_DATA_DIR);
  if (data.string().find(':') != std::string::npos)
    throw Error::could_not("the Vulkan loader cannot search {}, which has a colon; move vkreplay",
                           data.string());
  // The defaults must stay, or the loader finds no driver.
  const std::string folders = os::variable("XDG_DATA_DIRS");
  environment["XDG_DATA_DIRS"] =
      data.string() + ":" + (folders.empty() ? "/usr/local/share:/usr/share" : folders);
  // Where this is set, the loader looks nowhere else.
  if (const std::string only = os::variable("VK_IMPLICIT_LAYER_PATH"); !only.empty())
    environment["VK_IMPLICIT_LAYER_PATH"] =
        (data / "vulkan/implicit_layer.d").string() + ":" + only;
  environment["VKREPLAY_ENABLE"] = "1";
  return environment;
}

ApplicationResult run_application(const ApplicationRun& run) {
  if (run.arguments.empty())
    throw Error::bad_input("no application is given; put its command after --");
  const ScratchFolder scratch;
  const Path status = scratch.path() / "status";
  write_file(status, {});
  os::Command command{run.arguments, run.request};
  command.environment.merge(driver_environment(run.driver));
  command.environment["VKREPLAY_STATUS"] = status.string();
  command.environment.merge(layer_environment());
  // ggml names its pipelines only when this is set.
  command.environment["GGML_VK_DEBUG_MARKERS"] = "1";

  StatusReader reader(status);
  ApplicationResult result;
  const Deadline stopwatch;
  os::Child child(command, {.stdout_to_stderr = run.quiet_stdout});
  const os::SignalForwarding forwarding(child);
  while (run.should_stop && !result.stopped && !child.wait_for(20))
    result.stopped = run.should_stop(reader.read());
  result.exit = result.stopped ? stop(child, reader.read()) : child.wait();
  result.wall_s = stopwatch.elapsed_s();
  result.layer = reader.finish();
  return result;
}

std::string explain_not_loaded(const std::string& program) {
  return strf(
      "{} never loaded the layer: it did not start Vulkan, or ran it where our environment or "
      "files do not reach (a container, sudo, a server that was already running). "
      "`vkreplay doctor` checks the set-up",
      program);
}

}  // namespace vkr::process
