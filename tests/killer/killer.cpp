// Preloaded into a command, this kills it just before one of its changes to the file system.
//
// KILLER_COUNT names a file that gets one byte for each change, from all of the command's
// processes. KILLER_AT is the number of the change that never happens, counted from 1. Only changes
// of paths that are relative or start with KILLER_FOLDER count. The files within a folder that is
// removed as a whole do not. The command must lead its process group.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace {

void before_change(const char* path) {
  const char* counter = std::getenv("KILLER_COUNT");
  const char* folder = std::getenv("KILLER_FOLDER");
  const char* at = std::getenv("KILLER_AT");
  if (counter == nullptr || folder == nullptr || at == nullptr) return;
  if (path[0] == '/' && std::strncmp(path, folder, std::strlen(folder)) != 0) return;
  const int file = open(counter, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (write(file, ".", 1) == 1 && lseek(file, 0, SEEK_CUR) == std::strtol(at, nullptr, 10))
    kill(0, SIGKILL);
  close(file);
}

template <typename... Args>
int counted(const char* function, const char* path, Args... args) {
  before_change(path);
  return reinterpret_cast<int (*)(Args...)>(dlsym(RTLD_NEXT, function))(args...);
}

}  // namespace

// The system's headers give the parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
int rename(const char* from, const char* to) { return counted("rename", to, from, to); }
int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return counted("renameat2", to, from_folder, from, to_folder, to, flags);
}
int link(const char* from, const char* to) noexcept { return counted("link", to, from, to); }
int remove(const char* path) { return counted("remove", path, path); }
int unlink(const char* path) noexcept { return counted("unlink", path, path); }
int rmdir(const char* path) noexcept { return counted("rmdir", path, path); }
int mkdir(const char* path, mode_t mode) { return counted("mkdir", path, path, mode); }
int unlinkat(int folder, const char* path, int flags) noexcept {
  return counted("unlinkat", folder == AT_FDCWD ? path : "/", folder, path, flags);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
