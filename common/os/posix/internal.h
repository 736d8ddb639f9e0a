// What the files of the POSIX implementation share. Nothing outside this folder includes it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include "common/base/bytes.h"
#include "common/os/process.h"

namespace vkr::os::posix {

// Owns a file descriptor.
class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();
  int get() const { return fd_; }

 private:
  int fd_;
};

struct Pipe {
  FileDescriptor read_end;
  FileDescriptor write_end;
};
Pipe make_pipe();

std::string errno_text();

// Returns false, with errno set, if not all of the bytes were written.
bool write_all(int fd, ByteView bytes);
// Waits for input and returns it. The string is empty if the timeout or a signal came first.
// Returns nullopt at the end of the input, and after an error.
std::optional<std::string> read_available(int fd, int timeout_ms);

// The system discards the exit status of every child while SIGCHLD is ignored. This restores the
// default action, and returns whether the signal was ever found ignored. Call it before a child
// starts.
bool keep_exit_statuses();

// In a ConnectedChild, the socket to its parent.
constexpr int kConnectionFd = 3;
// A descriptor of -1 leaves that stream of the child the same as ours.
std::unique_ptr<Child::State> spawn(const Command& command, int out_fd, int error_fd,
                                    int connection_fd = -1);
// Returns no descriptor for an empty path.
FileDescriptor open_for_child(const Path& path);

// Undoes catch_signals().
void restore_signals();

}  // namespace vkr::os::posix

struct vkr::os::Child::State {
  pid_t id = 0;
};
