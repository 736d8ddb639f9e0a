#include "replay/application/run_application.h"

#include <fstream>

#include "common/base/error.h"
#include "common/json/json.h"
#include "common/os/deadline.h"
#include "common/os/process_tree.h"
#include "common/os/program_name.h"
#include "common/os/signals.h"
#include "replay/process/application_output.h"
#include "replay/process/driver.h"
#include "replay/process/installation.h"
#include "replay/process/proton.h"
#include "replay/worker/protocol/client.h"

namespace vkr::process {
namespace {

// Reads the events that the layer appends to the status file, while the file grows.
class StatusReader {
 public:
  explicit StatusReader(const Path& path) : file_(path) {}

  const LayerStatus& read() {
    for (std::string piece; std::getline(file_, piece);) {
      line_ += piece;
      if (file_.eof()) break;  // The layer has not yet written the rest of the line.
      const Json event = Json::parse(std::exchange(line_, ""), nullptr, false);
      if (event.is_object()) apply_event(event);
    }
    file_.clear();
    return status_;
  }

  LayerStatus finish() {
    read();
    std::map<std::tuple<std::string, std::string, Groups>, SeenDispatch> merged;
    for (const auto& [key, entry] : seen_) {
      const auto& [dispatch, matches] = entry;
      const auto [place, added] =
          merged.try_emplace({dispatch.name, dispatch.shader, dispatch.groups}, dispatch);
      if (!added) place->second.count += dispatch.count;
      status_.matches += matches;
      if (matches > 0) status_.matched.emplace_back(dispatch).count = matches;
    }
    for (const auto& [key, dispatch] : merged) status_.seen.push_back(dispatch);
    return status_;
  }

 private:
  void apply_event(const Json& event) {
    const std::string kind = event.at("event");
    if (kind == "loaded") status_.loaded = true;
    if (kind == "captured") status_.capturers.push_back(event.at("pid"));
    if (kind == "examined") status_.examined += event.at("count").get<uint64_t>();
    if (kind == "unexamined") {
      const Unexamined one{{event.at("name"), event.at("shader"), event.at("groups")},
                           event.at("reason")};
      status_.unexamined
          .try_emplace({one.shape.name, one.shape.shader, one.shape.groups, one.reason}, one)
          .first->second.shape.count += event.at("count").get<uint64_t>();
    }
    if (kind == "failed") status_.failures.push_back(event.at("message"));
    if (kind == "seen")
      seen_[{event.at("pid"), event.at("id")}] = {
          {event.at("name"), event.at("shader"), event.at("groups"), event.at("count"),
           event.at("label")},
          event.at("matches")};
  }

  std::ifstream file_;
  std::string line_;
  LayerStatus status_;
  // The latest report of each dispatch and its number of matches, by process and the layer's id.
  std::map<std::pair<os::ProcessId, uint32_t>, std::pair<SeenDispatch, uint64_t>> seen_;
};

// The child may be a script. The processes that made the captures may even have left its tree.
os::Exit stop_application(os::Child& child, const LayerStatus& status) {
  os::ProcessTree processes;
  processes.add(child.id());
  for (const os::ProcessId id : status.capturers) processes.add(id);
  if (!processes.terminate()) os::terminate_process(child.id());
  if (!processes.wait_for(os::kTimeToExitS)) processes.kill();
  if (!child.wait_for(1000)) child.kill();
  return child.wait();
}

}  // namespace

ApplicationResult run_application(const ApplicationRun& run) {
  if (run.arguments.empty())
    throw Error::bad_input("no application is given; put its command after --");
  if (run.input != nullptr) {
    ApplicationRun inheriting = run;
    inheriting.input = nullptr;
    ApplicationResult result;
    run.input->from_start([&] { result = run_application(inheriting); });
    return result;
  }
  // The application may need all of the GPU's memory.
  WorkerClient::usual().stop();
  const ScratchFolder scratch = run.make_scratch();
  const Path status = scratch.path() / "status";
  write_file(status, {});
  os::Command command{run.arguments, run.request};
  command.environment.merge(driver_environment(run.driver));
  if (!run.is_plain) {
    command.environment["VKREPLAY_STATUS"] = status.string();
    // ggml names its pipelines only when this is set.
    command.environment["GGML_VK_DEBUG_MARKERS"] = "1";
  }
  if (!run.is_plain || !run.request.empty()) {
    command.environment.merge(layer_environment());
    command.environment.merge(proton_environment(os::all_variables()));
  }
  const Path& log = run.unattended_log;
  if (!log.empty()) write_file(log, {});

  StatusReader reader(status);
  ApplicationResult result;
  const Deadline stopwatch;
  os::Child child(command, {run.quiet_stdout && log.empty(), log, log});
  std::optional<os::SignalForwarding> forwarding(child);
  while (run.should_stop && !result.stopped && !child.wait_for(20))
    result.stopped = run.should_stop(reader.read());
  result.exit = result.stopped ? stop_application(child, reader.read()) : child.wait();
  result.wall_s = stopwatch.elapsed_s();
  result.interrupted = forwarding->asked_to_end();
  if (!log.empty()) forwarding->share_interruption();
  forwarding.reset();
  if (!log.empty()) os::throw_if_interrupted();
  result.layer = reader.finish();
  return result;
}

void expect_success(const ApplicationRun& run, const ApplicationResult& ran,
                    const std::string& with_what) {
  if (ran.exit.ok()) return;
  constexpr size_t kShownLines = 10;
  std::vector<std::string> lines;
  if (!run.unattended_log.empty()) lines = split(read_file(run.unattended_log), "\n");
  if (lines.size() > kShownLines) lines.erase(lines.begin(), lines.end() - kShownLines);
  throw Error::could_not("{} {} with {}{}{}", os::program_name(run.arguments), ran.exit.describe(),
                         with_what, lines.empty() ? "" : kApplicationOutput, join(lines, "\n"));
}

std::string explain_not_loaded(const std::string& program) {
  return strf(
      "{} never loaded the layer. Either it did not start Vulkan, or it used Vulkan in a process "
      "that does not get vkreplay's environment or files (in a container, under sudo, or in a "
      "server that was already running). `vkreplay doctor` checks the set-up",
      program);
}

}  // namespace vkr::process
