// A library that `vkreplay source` preloads into every process of a user's build. If the process is
// a shader compiler, it writes the program's path, working directory and arguments to a new file in
// $VKREPLAY_COMPILE_LOG. Each of them ends with a zero byte.
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

// glibc passes the arguments of main() to constructor functions as well.
__attribute__((constructor)) void log_compile(int argc, char** argv) {
  const char* folder = std::getenv("VKREPLAY_COMPILE_LOG");
  char program[PATH_MAX] = {};
  char directory[PATH_MAX] = {};
  char name[PATH_MAX] = {};
  if (folder == nullptr || readlink("/proc/self/exe", program, sizeof program - 1) <= 0 ||
      std::strncmp(std::strrchr(program, '/'), "/glsl", 5) != 0 ||
      getcwd(directory, sizeof directory) == nullptr)
    return;
  std::snprintf(name, sizeof name, "%s/%010d-XXXXXX", folder, getpid());
  std::FILE* file = fdopen(mkstemp(name), "w");
  if (file == nullptr) return;
  std::fprintf(file, "%s%c%s%c", program, 0, directory, 0);
  for (int i = 0; i < argc; ++i) std::fprintf(file, "%s%c", argv[i], 0);
  std::fclose(file);
}

}  // namespace
