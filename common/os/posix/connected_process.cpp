#include "common/os/connected_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr::os {

struct Connection::State {
  posix::FileDescriptor socket;
};

Connection::Connection(std::unique_ptr<State> state) : state_(std::move(state)) {}
Connection::Connection(Connection&&) noexcept = default;
Connection::~Connection() = default;

Connection Connection::to_parent() {
  if (struct stat about{}; fstat(posix::kConnectionFd, &about) != 0 || !S_ISSOCK(about.st_mode))
    throw Error::bad_input("only vkreplay itself can start this command");
  fcntl(posix::kConnectionFd, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  return Connection(std::make_unique<State>(State{posix::FileDescriptor(posix::kConnectionFd)}));
}

void Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(state_->socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(count);
  }
}

std::optional<std::string> Connection::read(int timeout_ms) {
  return posix::read_available(state_->socket.get(), timeout_ms);
}

void Connection::close() { shutdown(state_->socket.get(), SHUT_WR); }

ConnectedChild::ConnectedChild(const Command& command, const Path& output_file) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw Error::could_not("cannot connect to a new process: {}", posix::errno_text());
  const posix::FileDescriptor childs_end(ends[1]);
  connection_.emplace(Connection(
      std::make_unique<Connection::State>(Connection::State{posix::FileDescriptor(ends[0])})));
  const posix::FileDescriptor output = posix::open_for_child(output_file);
  process_.emplace(posix::spawn(command, output_file.empty() ? STDERR_FILENO : output.get(),
                                output.get(), childs_end.get()));
}

}  // namespace vkr::os
