#include "replay/worker/protocol/serve.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "common/os/deadline.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/protocol/frames.h"
#include "replay/worker/protocol/wire.h"

namespace vkr::process {
namespace {

std::map<std::string, RequestHandler>& request_handlers() {
  static std::map<std::string, RequestHandler> handlers;
  return handlers;
}

constexpr int kForEver = -1;

struct ThisWorker {
  os::Connection client = os::Connection::to_parent();
  FrameReader from_client{client};
  // For the connection and the state. It also keeps a submission from starting while the worker is
  // being abandoned.
  std::mutex mutex;
  WorkerState state;
  bool is_overlapping = false;
  std::atomic<bool> waits_for_gpu = false;
  std::atomic<double> waited_s = 0;
  std::optional<os::Environment> wanted_variables;

  void send(const Frame& frame) {
    const std::lock_guard lock(mutex);
    write_frame(client, frame);
  }

  void wait_for_gpu() {
    const Deadline stopwatch;
    waits_for_gpu = true;
    while (!from_client.read(kForEver))
      if (from_client.is_at_end()) std::_Exit(kCouldNot);
    waited_s = waited_s + stopwatch.elapsed_s();
    waits_for_gpu = false;
  }
};

// Null outside a worker.
ThisWorker* this_worker = nullptr;
os::Environment variables_of_restart;
thread_local std::optional<size_t> attribution_of_thread;
// It is a pointer, because MinGW may free a thread_local object before it calls its destructor.
thread_local const std::string* purpose_of_thread = nullptr;

template <typename Change>
void change_state(const Change& change) {
  if (this_worker == nullptr) return;
  const std::lock_guard lock(this_worker->mutex);
  WorkerState& state = this_worker->state;
  const bool had_gpu = state.uses_gpu();
  change(state);
  write_frame(this_worker->client, {Frame::kState, kFine, to_wire(state)});
  if (this_worker->is_overlapping && !had_gpu && state.uses_gpu()) this_worker->wait_for_gpu();
}

// Returns the frame that ends the request.
Frame handle_request(std::string_view text) {
  try {
    const size_t line_end = text.find('\n');
    const auto handler = request_handlers().find(std::string(text.substr(0, line_end)));
    if (handler == request_handlers().end())
      throw Error::could_not("vkreplay was replaced by another build while it ran; run it again");
    handler->second(text.substr(line_end + 1), [](std::string answer) {
      this_worker->send({Frame::kAnswer, kFine, std::move(answer)});
    });
    return {Frame::kFinished};
  } catch (const Error& error) {
    return {Frame::kFailed, error.status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {Frame::kFailed, kCouldNot, "out of memory"};
  } catch (const std::exception& error) {
    return {Frame::kFailed, kCouldNot, error.what()};
  }
}

}  // namespace

const char* register_request(const char* name, RequestHandler handler) {
  // Two unnamed namespaces may give two types the same name.
  if (!request_handlers().emplace(name, handler).second) std::abort();
  return name;
}

bool is_worker_command(std::span<const std::string> arguments) {
  return arguments.size() > 1 && arguments[1] == std::string_view(kWorkerCommand);
}

void serve_requests(std::span<const std::string> arguments) {
  for (const std::string& name : arguments.subspan(2))
    variables_of_restart[name] = os::variable(name.c_str());
  ThisWorker worker;
  this_worker = &worker;
  while (!worker.from_client.is_at_end()) {
    const std::optional<Frame> request = worker.from_client.read(kForEver);
    if (!request) continue;
    worker.state = {};
    worker.is_overlapping = request->kind == Frame::kOverlappingRequest;
    worker.wanted_variables.reset();
    const Frame end = handle_request(request->text);
    // Drivers and layers print to stdout.
    std::fflush(nullptr);
    if (worker.wanted_variables)
      worker.send({Frame::kRestart, kFine, to_wire(*worker.wanted_variables)});
    worker.send(end);
  }
  this_worker = nullptr;
}

Activity::Activity(const char* what) {
  change_state([&](WorkerState& state) {
    state.activity = what;
    ++state.open_activities;
    ++state.activities_started;
  });
}

// After an exception the activity stays open, because destroying a lost device can hang as well.
Activity::~Activity() {
  if (std::uncaught_exceptions() == 0)
    change_state([](WorkerState& state) { --state.open_activities; });
}

FailureAttribution::FailureAttribution(size_t culprit)
    : culprit_(culprit), outer_(std::exchange(attribution_of_thread, culprit)) {
  change_state([&](WorkerState& state) { state.suspects.push_back(culprit); });
}

FailureAttribution::~FailureAttribution() {
  attribution_of_thread = outer_;
  if (std::uncaught_exceptions() == 0)
    change_state([&](WorkerState& state) {
      state.suspects.erase(std::ranges::find(state.suspects, culprit_));
    });
}

Purpose::Purpose(std::string what)
    : what_(std::move(what)), outer_(std::exchange(purpose_of_thread, &what_)) {}

Purpose::~Purpose() { purpose_of_thread = outer_; }

void report_gpu_submission(bool is_running) {
  change_state([&](WorkerState& state) {
    if (state.unfinished_gpu_submissions == 0) {
      state.submitter = attribution_of_thread;
      state.purpose = purpose_of_thread != nullptr ? *purpose_of_thread : "";
    }
    state.unfinished_gpu_submissions += is_running ? 1 : -1;
  });
}

void report_compilation(bool is_running) {
  change_state([&](WorkerState& state) { state.compilations += is_running ? 1 : -1; });
}

void allow_overlap() {
  change_state([](WorkerState& state) { state.may_overlap = true; });
}

bool waits_for_gpu() { return this_worker != nullptr && this_worker->waits_for_gpu; }

ExclusiveGpu::ExclusiveGpu() {
  change_state([](WorkerState& state) { ++state.exclusive_uses; });
}

ExclusiveGpu::~ExclusiveGpu() {
  change_state([](WorkerState& state) { --state.exclusive_uses; });
}

double OwnTime::now_s() {
  static const Deadline kClock;
  return kClock.elapsed_s() - (this_worker != nullptr ? this_worker->waited_s.load() : 0);
}

void abandon_worker(const std::string& message) {
  if (this_worker == nullptr) return;
  const std::lock_guard lock(this_worker->mutex);
  if (this_worker->state.unfinished_gpu_submissions > 0) return;
  write_frame(this_worker->client, {Frame::kAbandoned, kCouldNot, message});
  std::_Exit(kCouldNot);
}

void restart_with(const os::Environment& variables) {
  if (this_worker == nullptr || variables == variables_of_restart) return;
  this_worker->wanted_variables = variables;
  throw Error::could_not("the driver has already started with other settings than this run needs");
}

const os::Environment& added_variables() { return variables_of_restart; }

}  // namespace vkr::process
