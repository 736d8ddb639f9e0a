#include "replay/worker/protocol/client.h"

#include <mutex>
#include <set>

#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "replay/process/driver.h"
#include "replay/worker/protocol/frames.h"
#include "replay/worker/protocol/overlap.h"
#include "replay/worker/protocol/wire.h"

namespace vkr::process {
namespace {

constexpr int kWorkerPollMs = 50;
// A worker gets this long to destroy its device, and the driver to write its shader cache.
constexpr int kWorkerExitMs = 10'000;

struct GpuLoss {
  std::string message;
  std::string what_ran;
};
// By the manifest of the driver. A lost GPU concerns every client.
std::map<std::string, GpuLoss> gpu_losses;
std::mutex gpu_losses_mutex;
thread_local WorkerClient* usual_of_thread = nullptr;
thread_local double compiling_of_thread_s = 0;

void record_gpu_loss(const Isolation& isolation, const WorkerState& state,
                     std::optional<WorkerFailure>& failure) {
  const std::string loss = strf(
      "the GPU was lost{} ({}). A fault in a shader causes that, and so does a dispatch that "
      "outlasts the driver's watchdog, which can be 2 s. Each loss may reset the desktop, so "
      "vkreplay runs nothing more on this GPU",
      state.purpose.empty() ? "" : " in " + state.purpose,
      failure ? failure->message : "VK_ERROR_DEVICE_LOST");
  const std::lock_guard lock(gpu_losses_mutex);
  gpu_losses.emplace(isolation.driver, GpuLoss{loss});
  if (failure) failure->message = loss;
  if (failure && state.submitter) failure->suspects = {*state.submitter};
}

}  // namespace

struct WorkerClient::Outcome {
  Reply<std::string> reply;
  WorkerState state;
  std::optional<os::Environment> restart_with;
  bool has_crashed = false;
  std::unique_ptr<GpuLock> gpu;  // It is held until a loss of the GPU has been recorded.
};

class WorkerClient::Worker {
 public:
  Worker(const os::Command& command, const Path& output_file)
      : child_(command, output_file), frames_(child_.connection()) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (is_busy_) return;
    ask_to_end();
    child_.process().wait_for(kWorkerExitMs);
  }

  void ask_to_end() { child_.connection().close(); }

  // Returns once the request has ended, or the worker has crashed or hangs.
  Outcome exchange(const std::string& message, const Isolation& isolation) {
    const struct TurnTaker {
      ~TurnTaker() { take_turn(); }
    } at_end;
    const double timeout_s = isolation.timeout_s;
    is_busy_ = true;
    write_frame(child_.connection(),
                {is_in_job() ? Frame::kOverlappingRequest : Frame::kRequest, kFine, message});
    Outcome outcome;
    const WorkerState& state = outcome.state;
    uint64_t started = 0;
    // Polls are counted instead of clock time, so that Ctrl-Z and a later resume is not a hang.
    for (double stalled_s = 0; stalled_s < timeout_s;) {
      // The end of a time limit waits for the GPU, so that a hang is still attributed.
      if (state.unfinished_gpu_submissions == 0 || os::interruption() != 0)
        os::throw_if_interrupted();
      const Deadline wait;
      std::optional<Frame> frame = frames_.read(kWorkerPollMs);
      if (state.compilations > 0) compiling_of_thread_s += wait.elapsed_s();
      if (frame) {
        if (take(std::move(*frame), outcome)) return outcome;
        if (is_in_job()) share_with_other_jobs(outcome, isolation);
      } else if (frames_.is_at_end()) {
        take_crash(outcome);
        return outcome;
      } else {
        const uint64_t started_before = std::exchange(started, state.activities_started);
        const bool stalled = started == started_before && state.open_activities > 0;
        stalled_s = stalled ? stalled_s + kWorkerPollMs / 1000.0 : 0;
      }
    }
    outcome.reply.failure = {
        kCouldNot, strf("{} did not end within {} s, so it is taken to hang (see --timeout)",
                        state.activity, timeout_s)};
    return outcome;
  }

 private:
  void share_with_other_jobs(Outcome& outcome, const Isolation& isolation) {
    const WorkerState& state = outcome.state;
    if (state.may_overlap) give_turn_away(state.compilations);
    if (!state.uses_gpu()) outcome.gpu.reset();
    if (!state.uses_gpu() || outcome.gpu) return;
    outcome.gpu = std::make_unique<GpuLock>();
    os::throw_if_interrupted();
    if (const std::string loss = gpu_loss(isolation);
        !loss.empty() && !isolation.runs_after_gpu_loss)
      throw Error(kCouldNot, loss);
    write_frame(child_.connection(), {Frame::kGpuGranted});
  }

  // Returns whether the frame ends the request.
  bool take(Frame frame, Outcome& outcome) {
    if (frame.kind == Frame::kState) outcome.state = from_wire<WorkerState>(frame.text);
    if (frame.kind == Frame::kRestart)
      outcome.restart_with = from_wire<os::Environment>(frame.text);
    if (frame.kind == Frame::kFailed || frame.kind == Frame::kAbandoned)
      outcome.reply.failure = {frame.status, frame.text, {}, frame.kind == Frame::kAbandoned};
    if (frame.kind == Frame::kAnswer) outcome.reply.answers.push_back(std::move(frame.text));
    if (frame.kind < Frame::kFinished) return false;
    // Destroying a device that is lost may never end.
    is_busy_ = outcome.state.unfinished_gpu_submissions > 0;
    return true;
  }

  void take_crash(Outcome& outcome) {
    const os::Exit exit = child_.process().wait();
    // Ctrl-C kills the worker too, and that is not a crash.
    os::throw_if_interrupted();
    const WorkerState& state = outcome.state;
    const std::string during = state.open_activities > 0 ? " while " + state.activity : "";
    outcome.reply.failure = {
        kCouldNot, strf("the driver crashed{} (the process {})", during, exit.describe())};
    outcome.has_crashed = true;
  }

  os::ConnectedChild child_;
  FrameReader frames_;
  bool is_busy_ = false;  // It is then killed, and not asked to end.
};

WorkerClient::WorkerClient(os::Command launcher, Path output_file)
    : launcher_(std::move(launcher)), output_file_(std::move(output_file)) {}

WorkerClient::~WorkerClient() { stop(); }

WorkerClient& WorkerClient::usual() {
  static WorkerClient client;
  return usual_of_thread != nullptr ? *usual_of_thread : client;
}

void WorkerClient::make_usual() { usual_of_thread = this; }

void WorkerClient::stop() {
  for (const auto& [key, worker] : idle_) worker->ask_to_end();
  idle_.clear();
}

std::unique_ptr<WorkerClient::Worker> WorkerClient::start(const Isolation& isolation,
                                                          const os::Environment& variables) const {
  static const Path program = os::this_program();
  os::Command command = launcher_;
  command.arguments.insert(command.arguments.end(), {program.string(), kWorkerCommand});
  for (const auto& [name, value] : variables) {
    command.arguments.push_back(name);
    command.environment[name] = value;
  }
  command.environment.merge(driver_environment(isolation.driver));
  // The layer may be enabled for the whole session, and must not capture a replay.
  command.environment.emplace("VKREPLAY_DISABLE", "1");
  return std::make_unique<Worker>(command, output_file_);
}

WorkerClient::Outcome WorkerClient::exchange_with(const Isolation& isolation,
                                                  const os::Environment& variables,
                                                  const std::string& message) {
  const std::pair key(isolation.driver, variables);
  auto idle = idle_.extract(key);
  std::unique_ptr<Worker> worker = idle ? std::move(idle.mapped()) : start(isolation, variables);
  Outcome outcome = worker->exchange(message, isolation);
  const WorkerState& state = outcome.state;
  std::optional<WorkerFailure>& failure = outcome.reply.failure;
  const std::set suspects(state.suspects.begin(), state.suspects.end());
  if (failure) failure->suspects.assign(suspects.begin(), suspects.end());
  const bool has_lost_gpu = state.unfinished_gpu_submissions > 0;
  if (has_lost_gpu) record_gpu_loss(isolation, state, failure);
  outcome.gpu.reset();
  if (has_lost_gpu) return outcome;
  if (outcome.has_crashed) {
    // A shader of an earlier request may have overwritten the memory of a CPU driver.
    if (idle) return exchange_with(isolation, variables, message);
  } else if (outcome.restart_with || (!failure && state.open_activities == 0)) {
    // An activity that is still open has met an error, and the device may be unusable.
    idle_[key] = std::move(worker);
  }
  return outcome;
}

Reply<std::string> WorkerClient::exchange(const Isolation& isolation, const char* type,
                                          const std::string& request) {
  // A bad manifest is the user's mistake, so it is thrown here instead of failing the request.
  driver_environment(isolation.driver);
  if (!gpu_loss(isolation).empty() && !isolation.runs_after_gpu_loss)
    return {.failure = WorkerFailure{
                kCouldNot,
                "it was not run, because earlier the GPU was lost, and each loss may reset the "
                "desktop"}};
  const std::string message = type + ('\n' + request);
  Outcome outcome = exchange_with(isolation, {}, message);
  if (outcome.restart_with && outcome.reply.answers.empty())
    outcome = exchange_with(isolation, *outcome.restart_with, message);
  return std::move(outcome.reply);
}

double CompilingTime::now_s() { return compiling_of_thread_s; }

std::string gpu_loss(const Isolation& isolation) {
  const std::lock_guard lock(gpu_losses_mutex);
  const auto found = gpu_losses.find(isolation.driver);
  if (found == gpu_losses.end()) return "";
  const GpuLoss& loss = found->second;
  return loss.what_ran.empty() ? loss.message
                               : strf("{}. It was running {}", loss.message, loss.what_ran);
}

void name_cause_of_gpu_loss(const Isolation& isolation, const std::string& what_ran) {
  const std::lock_guard lock(gpu_losses_mutex);
  const auto found = gpu_losses.find(isolation.driver);
  if (found != gpu_losses.end() && found->second.what_ran.empty())
    found->second.what_ran = what_ran;
}

void forget_gpu_loss() {
  const std::lock_guard lock(gpu_losses_mutex);
  gpu_losses.clear();
}

}  // namespace vkr::process
