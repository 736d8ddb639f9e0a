#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr::os::posix {

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

Pipe make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw Error::could_not("cannot make a pipe: {}", errno_text());
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

std::string errno_text() { return std::generic_category().message(errno); }

bool write_all(int fd, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

std::optional<std::string> read_available(int fd, int timeout_ms) {
  pollfd wanted{fd, POLLIN, 0};
  if (poll(&wanted, 1, timeout_ms) <= 0) return "";
  char chunk[1 << 16];
  const ssize_t count = read(fd, chunk, sizeof chunk);
  if (count > 0) return std::string(chunk, count);
  if (count < 0 && errno == EINTR) return "";
  return std::nullopt;
}

}  // namespace vkr::os::posix
