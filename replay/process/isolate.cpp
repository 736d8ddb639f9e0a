#include "replay/process/isolate.h"

#include <atomic>

#include "common/json/json.h"
#include "common/os/fork.h"
#include "common/os/signals.h"
#include "replay/process/driver.h"

namespace vkr::process {
namespace {

// In memory that parent and child share.
struct Board {
  std::atomic<uint64_t> ticks = 0;
  std::atomic<const char*> activity = nullptr;  // A literal, so at one address in both.
  std::atomic<int> depth = 0;  // Activities nest, and several threads may have one.
  std::atomic<int64_t> culprit = -1;
};

Board* current_board = nullptr;

void be_child(const Isolation& isolation, const os::ForkedChild::Write& write,
              const std::function<void(const Send&)>& work) {
  os::set_variables({{"VKREPLAY_DISABLE", "1"}});
  os::set_variables(driver_environment(isolation.driver));
  const auto send = [&](const Json& message) { write(json_line(message)); };
  try {
    work([&](const Json& value) { send({{"value", value}}); });
    send({{"done", true}});
  } catch (const Error& error) {
    send({{"status", error.status()}, {"error", error.what()}});
  } catch (const std::bad_alloc&) {
    send({{"status", kCouldNot}, {"error", "out of memory"}});
  } catch (const std::exception& error) {
    send({{"status", kCouldNot}, {"error", error.what()}});
  }
}

// Reads the child's messages until it ends or hangs.
class Listener {
 public:
  Listener(const Board& board, double timeout_s, const Send& receive)
      : board_(board), timeout_s_(timeout_s), receive_(receive) {}

  void listen(os::ForkedChild& child) {
    constexpr int kPollMs = 50;
    uint64_t ticks = 0;
    // Counted in polls, so that time for which both were suspended is not taken for a hang.
    for (double silent_s = 0; silent_s < timeout_s_;) {
      os::throw_if_interrupted();
      const std::optional<std::string> bytes = child.read(kPollMs);
      if (!bytes) return;
      if (!bytes->empty()) {
        take(*bytes);
        continue;
      }
      const bool moved = std::exchange(ticks, board_.ticks) != board_.ticks;
      silent_s = moved || board_.depth == 0 ? 0 : silent_s + kPollMs / 1000.0;
    }
    failure = {kCouldNot, strf("{} did not end within {} s, so it is taken to hang (see --timeout)",
                               board_.activity.load(), timeout_s_)};
  }

  bool done = false;
  std::optional<ChildFailure> failure;

 private:
  void take(const std::string& bytes) {
    const size_t searched = pending_.size();
    pending_ += bytes;
    for (size_t end = pending_.find('\n', searched); end != std::string::npos;
         end = pending_.find('\n')) {
      const Json message = Json::parse(pending_.substr(0, end));
      pending_.erase(0, end + 1);
      if (message.contains("value")) receive_(message["value"]);
      if (message.contains("error"))
        failure = {message["status"].get<ExitStatus>(), message["error"]};
      done = message.contains("done");
    }
  }

  const Board& board_;
  double timeout_s_;
  const Send& receive_;
  std::string pending_;
};

}  // namespace

std::optional<ChildFailure> run_isolated(const Isolation& isolation,
                                         const std::function<void(const Send&)>& work,
                                         const Send& receive) {
  driver_environment(isolation.driver);  // Refuses a bad path here, as the user's mistake.
  const std::shared_ptr<void> memory = os::allocate_shared_memory(sizeof(Board));
  auto* const board = new (memory.get()) Board();
  os::ForkedChild child([&](const os::ForkedChild::Write& write) {
    current_board = board;
    be_child(isolation, write, work);
  });
  Listener listener(*board, isolation.timeout_s, receive);
  listener.listen(child);
  if (listener.done) return std::nullopt;
  if (!listener.failure) {
    const os::Exit exit = child.wait();
    os::throw_if_interrupted();
    const char* activity = board->depth > 0 ? board->activity.load() : nullptr;
    listener.failure = {kCouldNot, strf("the driver crashed{}{} (the process {})",
                                        activity != nullptr ? " while " : "",
                                        activity != nullptr ? activity : "", exit.describe())};
  }
  if (board->culprit >= 0) listener.failure->culprit = board->culprit;
  return listener.failure;
}

Json isolated_result(const Isolation& isolation, const std::function<Json()>& work) {
  Json result;
  if (const auto failure = run_isolated(
          isolation, [&](const Send& send) { send(work()); },
          [&](const Json& value) { result = value; }))
    throw Error(failure->status, failure->message);
  return result;
}

std::vector<Outcome> run_each_isolated(
    const Isolation& isolation, size_t count,
    const std::function<void(const std::function<void()>&)>& around,
    const std::function<void(size_t, const Send&)>& work) {
  std::vector<Outcome> outcomes(count);
  for (size_t next = 0; next < count;) {
    const size_t first = next;
    const auto loop = [&](const Send& send) {
      around([&] {
        for (size_t i = first; i < count; ++i) {
          work(i, send);
          send(nullptr);
        }
      });
    };
    std::optional<ChildFailure> failure = run_isolated(isolation, loop, [&](const Json& value) {
      if (value.is_null())
        ++next;
      else
        outcomes[next].sent = json_line(value);
    });
    // An earlier one may have done the harm, so only the first of a child is blamed.
    if (failure && next == first) outcomes[next++].failure = std::move(failure);
  }
  return outcomes;
}

Activity::Activity(const char* what) {
  if (current_board == nullptr) return;
  current_board->activity = what;
  ++current_board->depth;
  ++current_board->ticks;
}

// After an error the last activity stays, since destroying a lost device can hang as well.
Activity::~Activity() {
  if (current_board != nullptr && std::uncaught_exceptions() == 0) --current_board->depth;
}

FailureAttribution::FailureAttribution(size_t culprit) {
  if (current_board != nullptr) current_board->culprit = static_cast<int64_t>(culprit);
}

FailureAttribution::~FailureAttribution() {
  if (current_board != nullptr && std::uncaught_exceptions() == 0) current_board->culprit = -1;
}

}  // namespace vkr::process
