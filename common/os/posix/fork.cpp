#include "common/os/fork.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr::os {
namespace {

// An exception must not unwind into the child's copy of the parent's stack, hence noexcept.
[[noreturn]] void run_forked(const std::function<void(const ForkedChild::Write&)>& work,
                             int pipe) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  posix::restore_signals();
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Drivers and layers print to stdout, which is reserved for the parent's result.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  work([pipe](std::string_view bytes) { posix::write_all(pipe, bytes_of(bytes)); });
  std::fflush(nullptr);
  _exit(0);
}

}  // namespace

std::shared_ptr<void> allocate_shared_memory(size_t size_bytes) {
  void* memory =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error::could_not("cannot map memory: {}", posix::errno_text());
  return {memory, [size_bytes](void* start) { munmap(start, size_bytes); }};
}

struct ForkedChild::State {
  posix::Pipe pipe = posix::make_pipe();
  std::optional<Child> child;
};

ForkedChild::ForkedChild(const std::function<void(const Write&)>& work)
    : state_(std::make_unique<State>()) {
  // Output that is still buffered would otherwise be written by both processes.
  std::fflush(nullptr);
  posix::keep_exit_statuses();
  const pid_t pid = fork();
  if (pid < 0) throw Error::could_not("cannot start a process: {}", posix::errno_text());
  if (pid == 0) run_forked(work, state_->pipe.write_end.get());
  state_->child.emplace(static_cast<ProcessId>(pid));
  state_->pipe.write_end = posix::FileDescriptor();
}

ForkedChild::~ForkedChild() = default;

std::optional<std::string> ForkedChild::read(int timeout_ms) {
  return posix::read_available(state_->pipe.read_end.get(), timeout_ms);
}

Exit ForkedChild::wait() { return state_->child->wait(); }

}  // namespace vkr::os
