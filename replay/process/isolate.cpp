#include "replay/process/isolate.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "common/json/json.h"
#include "common/os/files.h"
#include "common/os/process.h"
#include "common/os/signals.h"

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

struct Unmap {
  void operator()(Board* board) const { munmap(board, sizeof *board); }
};

std::unique_ptr<Board, Unmap> make_board() {
  void* memory =
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error::could_not("cannot map memory: {}", errno_text());
  return std::unique_ptr<Board, Unmap>(new (memory) Board());
}

[[noreturn]] void be_child(const Isolation& isolation, int pipe,
                           const std::function<void(const Send&)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  os::restore_signals();
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // Drivers and layers print, and stdout is for our result.
  setenv("VKREPLAY_DISABLE", "1", 1);
  for (const auto& [name, value] : os::driver_environment(isolation.driver))
    setenv(name.c_str(), value.c_str(), 1);
  const auto send = [&](const Json& message) { write_all(pipe, bytes_of(json_line(message))); };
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
  std::fflush(nullptr);
  _exit(0);
}

// Reads the child's messages until it ends or hangs.
class Listener {
 public:
  Listener(const Board& board, double timeout_s, const Send& receive)
      : board_(board), timeout_s_(timeout_s), receive_(receive) {}

  void listen(int pipe) {
    constexpr int kPollMs = 50;
    uint64_t ticks = 0;
    // Counted in polls, so that time for which both were suspended is not taken for a hang.
    for (double silent_s = 0; silent_s < timeout_s_;) {
      os::throw_if_interrupted();
      pollfd wanted{pipe, POLLIN, 0};
      if (poll(&wanted, 1, kPollMs) > 0) {
        if (!read_some(pipe)) return;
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
  bool read_some(int pipe) {
    char chunk[1 << 16];
    const ssize_t count = read(pipe, chunk, sizeof chunk);
    if (count <= 0) return count < 0 && errno == EINTR;
    const size_t searched = pending_.size();
    pending_.append(chunk, count);
    for (size_t end = pending_.find('\n', searched); end != std::string::npos;
         end = pending_.find('\n')) {
      const Json message = Json::parse(pending_.substr(0, end));
      pending_.erase(0, end + 1);
      if (message.contains("value")) receive_(message["value"]);
      if (message.contains("error"))
        failure = {message["status"].get<ExitStatus>(), message["error"]};
      done = message.contains("done");
    }
    return true;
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
  os::driver_environment(isolation.driver);  // Refuses a bad path here, as the user's mistake.
  const auto board = make_board();
  os::Pipe pipe = os::make_pipe();
  std::fflush(nullptr);
  const pid_t pid = fork();
  if (pid < 0) throw Error::could_not("cannot start a process: {}", errno_text());
  if (pid == 0) {
    current_board = board.get();
    be_child(isolation, pipe.write_end.get(), work);
  }
  os::Child child(pid);
  pipe.write_end = FileDescriptor();
  Listener listener(*board, isolation.timeout_s, receive);
  listener.listen(pipe.read_end.get());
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
