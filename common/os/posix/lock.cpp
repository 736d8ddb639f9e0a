#include "common/os/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/text.h"
#include "common/os/console.h"
#include "common/os/deadline.h"
#include "common/os/posix/internal.h"
#include "common/os/signals.h"

namespace vkr::os {
namespace {

// Returns false if another process holds the lock, or has replaced `path` since it was opened.
bool try_lock(const Path& path, int kind, posix::FileDescriptor& file) {
  // NFS locks a file exclusively only if it is open for writing. A folder cannot be opened so.
  file = posix::FileDescriptor(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0)
    file = posix::FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.get() < 0) return true;
  if (flock(file.get(), kind | LOCK_NB) != 0) return errno != EWOULDBLOCK && errno != EINTR;
  struct stat locked {};
  struct stat named {};
  return fstat(file.get(), &locked) != 0 || stat(path.c_str(), &named) != 0 ||
         (locked.st_dev == named.st_dev && locked.st_ino == named.st_ino);
}

}  // namespace

struct WriteLock::State {
  posix::FileDescriptor parent;
  posix::FileDescriptor own;
};

WriteLock::WriteLock(const Path& path) {
  std::error_code absent;
  const Path real = fs::canonical(absolute_path(path), absent);
  if (absent || !real.has_relative_path()) return;
  const Deadline quiet(1);
  for (bool announced = false;; usleep(10'000)) {
    if (State state;
        try_lock(real.parent_path(), LOCK_SH, state.parent) && try_lock(real, LOCK_EX, state.own)) {
      state_ = std::make_unique<State>(std::move(state));
      return;
    }
    throw_if_interrupted();
    if (quiet.passed() && !std::exchange(announced, true))
      write_stderr(strf("vkreplay: waiting for another command that has locked {}\n",
                        printable(path.string())));
  }
}

WriteLock::~WriteLock() = default;

}  // namespace vkr::os
