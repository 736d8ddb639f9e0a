#include "common/os/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/os/posix/internal.h"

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

void WriteLock::Release::operator()(State* state) const { delete state; }

bool WriteLock::try_to_take(const Path& real) {
  State state;
  if (!try_lock(real.parent_path(), LOCK_SH, state.parent) || !try_lock(real, LOCK_EX, state.own))
    return false;
  state_.reset(new State(std::move(state)));
  return true;
}

}  // namespace vkr::os
