#include "common/os/console.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr::os {

void write_stdout(std::string_view text) {
  if (!posix::write_all(STDOUT_FILENO, bytes_of(text)))
    throw Error::could_not("cannot write to stdout: {}", posix::errno_text());
}

void write_stderr(std::string_view text) noexcept {
  posix::write_all(STDERR_FILENO, bytes_of(text));
}

bool stdout_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

// Copies of the original stdin and stdout, which no child inherits.
struct StdioChannel::State {
  posix::FileDescriptor in{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)};
  posix::FileDescriptor out{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)};
};

StdioChannel::StdioChannel() : state_(std::make_unique<State>()) {
  dup2(posix::FileDescriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

StdioChannel::~StdioChannel() = default;

std::optional<std::string> StdioChannel::read(int timeout_ms) {
  return posix::read_available(state_->in.get(), timeout_ms);
}

bool StdioChannel::write(std::string_view text) {
  return posix::write_all(state_->out.get(), bytes_of(text));
}

}  // namespace vkr::os
