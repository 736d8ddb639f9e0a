#include "replay/process/isolate.h"

#include <array>
#include <cstdlib>
#include <mutex>
#include <set>

#include "common/os/fork.h"
#include "common/os/signals.h"
#include "replay/process/driver.h"

namespace vkr::process {
namespace {

// What the child is doing. It is in shared memory, so the parent can read it after a crash.
struct ChildState {
  std::atomic<uint64_t> activities_started = 0;
  // The latest activity. It is a string literal, which has the same address in both processes.
  std::atomic<const char*> activity = nullptr;
  std::atomic<int> open_activities = 0;  // Activities nest, and several threads may have one.
  // A FailureAttribution takes a slot that is 0, and stores one more than its number there.
  std::array<std::atomic<uint64_t>, 64> attributions{};
  std::atomic<int> unfinished_gpu_submissions = 0;
  // The attribution of the thread that made the first of those, stored as in a slot.
  std::atomic<uint64_t> submitter = 0;
  // What restart_with() asks for: the name and the value of each variable, on a line each.
  bool wants_restart = false;
  std::array<char, 1024> restart_variables{};
  std::array<char, 256> why_abandoned{};
};

// Null in the parent.
ChildState* this_child = nullptr;
os::Environment variables_of_restart;
// Keeps a submission from starting while the child is being abandoned.
std::mutex gpu_submission_mutex;
thread_local uint64_t attribution_of_thread = 0;
struct GpuLoss {
  std::string message;
  std::string what_ran;
};
// In the parent: how a GPU was lost, by the manifest of its driver.
std::map<std::string, GpuLoss> gpu_losses;

// The child writes a series of frames, each of which is this header followed by text.
struct FrameHeader {
  enum class Kind : uint32_t { kMessage, kFinished, kFailed };
  Kind kind = Kind::kMessage;
  ExitStatus status = kFine;  // For kFailed, whose text is the error's message.
  uint64_t text_bytes = 0;
};

void run_in_child(const Isolation& isolation, const std::function<void(const Send&)>& work,
                  const os::ForkedChild::Write& write) {
  using Kind = FrameHeader::Kind;
  const auto write_frame = [&](Kind kind, ExitStatus status, std::string_view text) {
    const FrameHeader header{kind, status, text.size()};
    write(std::string(reinterpret_cast<const char*>(&header), sizeof header).append(text));
  };
  try {
    // The layer may be enabled for the whole session, and must not capture a replay.
    os::set_variables({{"VKREPLAY_DISABLE", "1"}});
    os::set_variables(driver_environment(isolation.driver));
    os::set_variables(variables_of_restart);
    work([&](const std::string& message) { write_frame(Kind::kMessage, kFine, message); });
    write_frame(Kind::kFinished, kFine, "");
  } catch (const Error& error) {
    write_frame(Kind::kFailed, error.status(), error.what());
  } catch (const std::bad_alloc&) {
    write_frame(Kind::kFailed, kCouldNot, "out of memory");
  } catch (const std::exception& error) {
    write_frame(Kind::kFailed, kCouldNot, error.what());
  }
}

// Receives a child's messages, and watches it for a crash or a hang.
class ChildMonitor {
 public:
  ChildMonitor(os::ForkedChild& child, const ChildState& state, const Send& receive)
      : child_(child), state_(state), receive_(receive) {}

  // Returns once the child has ended or hangs.
  std::optional<ChildFailure> wait(double timeout_s) {
    constexpr int kPollMs = 50;
    uint64_t started = 0;
    // Polls are counted instead of clock time, so that Ctrl-Z and a later resume is not a hang.
    for (double stalled_s = 0; stalled_s < timeout_s;) {
      os::throw_if_interrupted();
      const std::optional<std::string> bytes = child_.read(kPollMs);
      if (!bytes) return finished_ || failure_ ? failure_ : describe_crash();
      if (!bytes->empty()) {
        read_frames(*bytes);
        continue;
      }
      const uint64_t started_before = std::exchange(started, state_.activities_started);
      const bool stalled = started == started_before && state_.open_activities > 0;
      stalled_s = stalled ? stalled_s + kPollMs / 1000.0 : 0;
    }
    if (finished_) return std::nullopt;
    return ChildFailure{kCouldNot,
                        strf("{} did not end within {} s, so it is taken to hang (see --timeout)",
                             state_.activity.load(), timeout_s)};
  }

 private:
  void read_frames(const std::string& bytes) {
    unread_ += bytes;
    for (FrameHeader header; unread_.size() >= sizeof header;) {
      std::memcpy(&header, unread_.data(), sizeof header);
      if (unread_.size() - sizeof header < header.text_bytes) return;
      const std::string text = unread_.substr(sizeof header, header.text_bytes);
      unread_.erase(0, sizeof header + text.size());
      switch (header.kind) {
        case FrameHeader::Kind::kMessage:
          receive_(text);
          break;
        case FrameHeader::Kind::kFinished:
          finished_ = true;
          break;
        case FrameHeader::Kind::kFailed:
          failure_ = {header.status, text};
          break;
      }
    }
  }

  ChildFailure describe_crash() {
    const os::Exit exit = child_.wait();
    // Ctrl-C kills the child too, and that is not a crash.
    os::throw_if_interrupted();
    if (state_.why_abandoned[0] != '\0')
      return {.message = state_.why_abandoned.data(), .was_abandoned = true};
    const std::string during =
        state_.open_activities > 0 ? strf(" while {}", state_.activity.load()) : "";
    return {kCouldNot, strf("the driver crashed{} (the process {})", during, exit.describe())};
  }

  os::ForkedChild& child_;
  const ChildState& state_;
  const Send& receive_;
  std::string unread_;
  bool finished_ = false;
  std::optional<ChildFailure> failure_;
};

struct ChildEnd {
  std::optional<ChildFailure> failure;
  std::optional<os::Environment> restart_with;
};

ChildEnd run_one_child(const Isolation& isolation, const os::Environment& variables,
                       const std::function<void(const Send&)>& work, const Send& receive) {
  const std::shared_ptr<void> memory = os::allocate_shared_memory(sizeof(ChildState));
  auto* const state = new (memory.get()) ChildState();
  os::ForkedChild child([&](const os::ForkedChild::Write& write) {
    this_child = state;
    variables_of_restart = variables;
    run_in_child(isolation, work, write);
  });
  ChildEnd end{ChildMonitor(child, *state, receive).wait(isolation.timeout_s)};
  std::optional<ChildFailure>& failure = end.failure;
  std::set<size_t> suspects;
  for (const uint64_t slot : state->attributions)
    if (slot != 0) suspects.insert(slot - 1);
  if (failure) failure->suspects.assign(suspects.begin(), suspects.end());
  if (state->unfinished_gpu_submissions > 0) {
    const std::string loss = strf(
        "the GPU was lost ({}). A fault in a shader causes that, and so does a dispatch that "
        "outlasts the driver's watchdog, which can be 2 s. Each loss may reset the desktop, so "
        "vkreplay runs nothing more on this GPU",
        failure ? failure->message : "VK_ERROR_DEVICE_LOST");
    gpu_losses.emplace(isolation.driver, GpuLoss{loss});
    if (failure) failure->message = loss;
    if (failure && state->submitter != 0) failure->suspects = {state->submitter - 1};
  }
  if (state->wants_restart) {
    os::Environment& wanted = end.restart_with.emplace();
    const std::vector<std::string> lines = split(state->restart_variables.data(), "\n");
    for (size_t i = 0; i + 1 < lines.size(); i += 2) wanted[lines[i]] = lines[i + 1];
  }
  return end;
}

}  // namespace

std::optional<ChildFailure> run_isolated(const Isolation& isolation,
                                         const std::function<void(const Send&)>& work,
                                         const Send& receive) {
  // A bad manifest is the user's mistake, so it is thrown here instead of failing the child.
  driver_environment(isolation.driver);
  if (!gpu_loss(isolation).empty() && !isolation.runs_after_gpu_loss)
    return ChildFailure{
        kCouldNot,
        "it was not run, because earlier the GPU was lost, and each loss may reset the desktop"};
  bool has_sent = false;
  const ChildEnd end = run_one_child(isolation, {}, work, [&](const std::string& message) {
    has_sent = true;
    receive(message);
  });
  if (!end.restart_with || has_sent) return end.failure;
  return run_one_child(isolation, *end.restart_with, work, receive).failure;
}

std::string isolated_result(const Isolation& isolation, const std::function<std::string()>& work) {
  std::string result;
  if (const auto failure = run_isolated(
          isolation, [&](const Send& send) { send(work()); },
          [&](const std::string& message) { result = message; }))
    throw Error(failure->status, failure->message);
  return result;
}

std::vector<ItemResult> run_each_isolated(
    const Isolation& isolation, size_t count,
    const std::function<void(const std::function<void()>&)>& around,
    const std::function<void(size_t, const Send&)>& work) {
  std::vector<ItemResult> results(count);
  for (size_t next = 0; next < count;) {
    const size_t first = next;
    // An empty message marks the end of an item, so the items' own messages get a one-byte prefix.
    const auto run_items = [&](const Send& send) {
      around([&] {
        for (size_t i = first; i < count; ++i) {
          work(i, [&](const std::string& message) { send('>' + message); });
          send("");
        }
      });
    };
    std::optional<ChildFailure> failure =
        run_isolated(isolation, run_items, [&](const std::string& message) {
          if (message.empty())
            ++next;
          else
            results[next].sent = message.substr(1);
        });
    // An earlier item may have corrupted the child. A failure therefore counts only for the first
    // item of a child, and any later item gets another try in a new child, unless it lost the GPU.
    const bool may_retry = next != first && (next == count || gpu_loss(isolation).empty());
    if (failure && !may_retry) results[next++].failure = std::move(failure);
  }
  return results;
}

std::string gpu_loss(const Isolation& isolation) {
  const auto found = gpu_losses.find(isolation.driver);
  if (found == gpu_losses.end()) return "";
  const GpuLoss& loss = found->second;
  return loss.what_ran.empty() ? loss.message
                               : strf("{}. It was running {}", loss.message, loss.what_ran);
}

void name_cause_of_gpu_loss(const Isolation& isolation, const std::string& what_ran) {
  const auto found = gpu_losses.find(isolation.driver);
  if (found != gpu_losses.end() && found->second.what_ran.empty())
    found->second.what_ran = what_ran;
}

void forget_gpu_loss() { gpu_losses.clear(); }

void report_gpu_submission(bool is_running) {
  const std::lock_guard lock(gpu_submission_mutex);
  if (this_child == nullptr) return;
  if (this_child->unfinished_gpu_submissions == 0) this_child->submitter = attribution_of_thread;
  this_child->unfinished_gpu_submissions += is_running ? 1 : -1;
}

void abandon_child(const std::string& message) {
  const std::lock_guard lock(gpu_submission_mutex);
  if (this_child == nullptr || this_child->unfinished_gpu_submissions > 0) return;
  message.copy(this_child->why_abandoned.data(), this_child->why_abandoned.size() - 1);
  std::_Exit(kCouldNot);
}

void restart_with(const os::Environment& variables) {
  if (this_child == nullptr || variables == variables_of_restart) return;
  std::string lines;
  for (const auto& [name, value] : variables) lines += strf("{}\n{}\n", name, value);
  lines.copy(this_child->restart_variables.data(), this_child->restart_variables.size() - 1);
  this_child->wants_restart = true;
  throw Error::could_not("the driver has already started with other settings than this run needs");
}

const os::Environment& added_variables() { return variables_of_restart; }

Activity::Activity(const char* what) {
  if (this_child == nullptr) return;
  this_child->activity = what;
  ++this_child->open_activities;
  ++this_child->activities_started;
}

// After an exception the activity stays open, because destroying a lost device can hang as well.
Activity::~Activity() {
  if (this_child != nullptr && std::uncaught_exceptions() == 0) --this_child->open_activities;
}

FailureAttribution::FailureAttribution(size_t culprit)
    : outer_(std::exchange(attribution_of_thread, culprit + 1)) {
  if (this_child == nullptr) return;
  for (std::atomic<uint64_t>& slot : this_child->attributions)
    if (uint64_t free = 0; slot_ == nullptr && slot.compare_exchange_strong(free, culprit + 1))
      slot_ = &slot;
}

FailureAttribution::~FailureAttribution() {
  attribution_of_thread = outer_;
  if (slot_ != nullptr && std::uncaught_exceptions() == 0) *slot_ = 0;
}

}  // namespace vkr::process
