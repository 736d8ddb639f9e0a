// Windows cannot lock a folder, and cannot rename one in which a file is open. So each path stands
// for one byte of a file in the user's state folder, and that byte is locked.
#include "common/os/lock.h"

#include "common/os/home.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

OVERLAPPED byte_of(const Path& path) {
  std::wstring name = path.native();
  CharUpperBuffW(name.data(), static_cast<DWORD>(name.size()));
  const uint64_t offset =
      std::stoull(short_hash(bytes_of(windows::to_utf8(name))), nullptr, 16) >> 2;
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

// Returns false if another process holds the lock.
bool try_lock(HANDLE file, const Path& path, DWORD kind) {
  OVERLAPPED place = byte_of(path);
  return LockFileEx(file, kind | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place) ||
         GetLastError() != ERROR_LOCK_VIOLATION;
}

}  // namespace

struct WriteLock::State {
  windows::Handle file;  // Closing it releases the locks.
};

void WriteLock::Release::operator()(State* state) const { delete state; }

bool WriteLock::try_to_take(const Path& real) {
  std::error_code ignored;
  const Path folder = state_folder();
  if (folder.empty()) return true;
  fs::create_directories(folder, ignored);
  State state{windows::open_file(folder / "locks", GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS)};
  if (state.file && !(try_lock(state.file.get(), real.parent_path(), 0) &&
                      try_lock(state.file.get(), real, LOCKFILE_EXCLUSIVE_LOCK)))
    return false;
  state_.reset(new State(std::move(state)));
  return true;
}

}  // namespace vkr::os
