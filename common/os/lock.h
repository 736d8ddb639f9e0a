// Keeps two commands from changing the same capture, set or pack at once.
#pragma once

#include <memory>

#include "common/os/files.h"

namespace vkr::os {

// Locks a file or a folder. It excludes other locks on the same path, on the folder that holds it,
// and on what lies directly in it. A lock on a set therefore covers each of its captures.
//
// The lock creates no file beside the path, and it ends with the process. Nothing is locked if the
// path does not exist or its file system has no locks. A process must not take two locks that
// exclude each other.
class WriteLock {
 public:
  // Waits for the lock, and says so on stderr if that takes long. Throws if it is interrupted.
  explicit WriteLock(const Path& path);
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;

 private:
  struct State;
  struct Release {
    void operator()(State* state) const;
  };

  // Returns false if another process holds the lock.
  bool try_to_take(const Path& real);

  std::unique_ptr<State, Release> state_;
};

}  // namespace vkr::os
