// What the files of the POSIX implementation share. Nothing outside this folder includes it.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "common/base/bytes.h"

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

// Undoes catch_signals().
void restore_signals();

}  // namespace vkr::os::posix
