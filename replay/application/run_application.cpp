#include "replay/application/run_application.h"

#include <cmath>

#include "common/base/error.h"
#include "common/os/deadline.h"
#include "common/os/layer_search.h"
#include "common/os/process_tree.h"
#include "common/os/program_name.h"
#include "common/os/signals.h"
#include "replay/process/application_output.h"
#include "replay/process/driver.h"
#include "replay/process/installation.h"
#include "replay/process/progress.h"
#include "replay/process/proton.h"
#include "replay/worker/protocol/client.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr::process {
namespace {

constexpr int kApplicationPollMs = 20;
constexpr double kLongRunS = 10;
constexpr double kPauseBetweenLoadsS = 0.25;
// A capture is written some time after its dispatch.
constexpr double kWaitForCapturesS = 3;

// The child may be a script. The `others` may even have left its tree.
os::Exit stop_process_tree(os::Child& child, const std::vector<os::ProcessId>& others = {}) {
  os::ProcessTree processes;
  processes.add(child.id());
  for (const os::ProcessId id : others) processes.add(id);
  if (!processes.terminate()) os::terminate_process(child.id());
  if (!processes.wait_for(os::kTimeToExitS)) processes.kill();
  if (!child.wait_for(1000)) child.kill();
  return child.wait();
}

std::string end_of_output(const Path& log) {
  constexpr size_t kShownLines = 10;
  std::vector<std::string> lines;
  if (!log.empty()) lines = split(read_file(log), "\n");
  if (lines.size() > kShownLines) lines.erase(lines.begin(), lines.end() - kShownLines);
  return lines.empty() ? "" : kApplicationOutput + join(lines, "\n");
}

class RunningApplication {
 public:
  RunningApplication(const ApplicationRun& run, const os::Command& command, const Path& status)
      : run_(run),
        load_log_(status.parent_path() / "load"),
        reader_(status),
        child_(command, {run.quiet_stdout && run.unattended_log.empty(), run.unattended_log,
                         run.unattended_log}),
        forwarding_(child_) {}

  ApplicationResult finish() {
    try {
      if (run_.lifetime.has_load())
        serve_loads();
      else if (run_.lifetime.duration_s)
        run_for_duration();
      else
        run_to_end();
    } catch (const Error&) {
      stop_process_tree(child_, reader_.read().capturers);
      throw;
    }
    result_.stopped = !child_.wait_for(0);
    result_.exit =
        result_.stopped ? stop_process_tree(child_, reader_.read().capturers) : child_.wait();
    result_.wall_s = stopwatch_.elapsed_s();
    result_.interrupted = forwarding_->asked_to_end();
    if (!run_.unattended_log.empty()) forwarding_->share_interruption();
    forwarding_.reset();
    if (!run_.unattended_log.empty()) os::throw_if_interrupted();
    result_.layer = reader_.finish();
    return std::move(result_);
  }

 private:
  // Returns false once the run is over.
  bool goes_on(int wait_ms = kApplicationPollMs) {
    os::throw_if_interrupted();
    // Nobody would see it if such an application asked whether to end, as cmd.exe does.
    const bool is_unattended = run_.lifetime.has_load() || !run_.unattended_log.empty();
    is_over_ = is_over_ || child_.wait_for(wait_ms) ||
               (run_.should_stop && run_.should_stop(reader_.read())) ||
               (is_unattended && forwarding_->asked_to_end());
    return !is_over_;
  }

  void wait(double seconds) {
    for (const Deadline deadline(seconds); !deadline.passed() && goes_on();) {
    }
  }

  void run_to_end() {
    // Polling would wake the CPU for as long as a server runs under `apply`.
    if (!run_.should_stop && run_.unattended_log.empty() && run_.hint_if_long.empty())
      child_.wait();
    wait(kLongRunS);
    if (!is_over_ && !run_.hint_if_long.empty())
      print_message(strf("{} has run for {} s. {}", os::program_name(run_.arguments), kLongRunS,
                         run_.hint_if_long));
    wait(HUGE_VAL);
  }

  // A layer that only replaces reports no dispatch, but it can log its submissions.
  bool has_dispatched() {
    reader_.read();
    const auto submissions = run_.request.find("VKREPLAY_SUBMISSIONS");
    return reader_.has_seen_dispatch() ||
           (submissions != run_.request.end() && !fs::is_empty(submissions->second));
  }

  void run_for_duration() {
    while (goes_on() && !has_dispatched()) {
    }
    wait(*run_.lifetime.duration_s);
  }

  // Returns nothing if the run is over before the load has ended.
  std::optional<os::Exit> run_load() {
    write_file(load_log_, {});
    os::Child load(os::shell_command(run_.lifetime.load), {false, load_log_, load_log_});
    std::optional<os::Exit> exit;
    try {
      while (!(exit = load.wait_for(kApplicationPollMs)) && goes_on(0)) {
      }
    } catch (const Error&) {
      stop_process_tree(load);
      throw;
    }
    if (!exit) stop_process_tree(load);
    return exit;
  }

  void wait_until_load_succeeds() {
    bool has_told = false;
    for (std::optional<os::Exit> exit; goes_on(0) && (exit = run_load()) && !exit->ok();) {
      if (stopwatch_.elapsed_s() > kLongRunS && !std::exchange(has_told, true)) {
        const std::vector<std::string> lines = split(read_file(load_log_), "\n");
        print_message(strf("waiting for the server. The command of --load {}{}", exit->describe(),
                           lines.empty() ? "" : ": " + lines.back()));
      }
      if (exit->is_unknown_command())
        throw Error::bad_input("the command of --load cannot be run{}", end_of_output(load_log_));
      wait(kPauseBetweenLoadsS);
    }
  }

  void serve_loads() {
    wait_until_load_succeeds();
    while (result_.loads.size() < run_.loads && goes_on(0)) {
      const uint64_t begin_ns = host_time_ns();
      const std::optional<os::Exit> exit = run_load();
      if (exit && exit->ok())
        result_.loads.push_back({begin_ns, host_time_ns()});
      else if (exit && goes_on())
        throw Error::could_not("the command of --load {}, after it had succeeded before{}",
                               exit->describe(), end_of_output(load_log_));
    }
    if (run_.should_stop) wait(kWaitForCapturesS);
    if (const std::optional<os::Exit> exit = child_.wait_for(0);
        exit && !forwarding_->asked_to_end())
      throw Error::could_not(
          "{} {} while it was to serve --load. A server must stay in the foreground{}",
          os::program_name(run_.arguments), exit->describe(), end_of_output(run_.unattended_log));
  }

  const ApplicationRun& run_;
  const Path load_log_;
  StatusReader reader_;
  const Deadline stopwatch_;
  os::Child child_;
  std::optional<os::SignalForwarding> forwarding_;
  bool is_over_ = false;
  ApplicationResult result_;
};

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
  stop_workers();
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
    add_layer_environment(command.environment);
    command.environment.merge(proton_environment(os::all_variables()));
  }
  if (run.lifetime.has_load()) command.environment["VKREPLAY_FLUSH"] = "1";
  if (!run.unattended_log.empty()) write_file(run.unattended_log, {});
  return RunningApplication(run, command, status).finish();
}

void expect_success(const ApplicationRun& run, const ApplicationResult& ran,
                    const std::string& with_what) {
  if (!ran.has_succeeded())
    throw Error::could_not("{} {} with {}{}", os::program_name(run.arguments), ran.exit.describe(),
                           with_what, end_of_output(run.unattended_log));
}

std::string explain_not_loaded(const std::string& program) {
  if (const std::string why = os::why_layer_search_fails(manifests_folder()); !why.empty())
    return strf("{} never loaded the layer. {}", program, why);
  return strf(
      "{} never loaded the layer. Either it did not start Vulkan, or it used Vulkan in a process "
      "that does not get vkreplay's environment or files (in a container, under sudo, or in a "
      "server that was already running). `vkreplay doctor` checks the set-up",
      program);
}

}  // namespace vkr::process
