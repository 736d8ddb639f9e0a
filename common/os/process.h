// Running other programs. No shell is involved.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/os/files.h"

namespace vkr::os {

using Environment = std::map<std::string, std::string>;

struct Command {
  std::vector<std::string> arguments;
  Environment environment;  // On top of ours. An empty value takes the variable away.
  Path directory;           // Empty for ours.
  bool own_group = false;   // So that a signal can reach all that it starts.
};

struct Exit {
  int code = 0;
  int signal = 0;

  bool ok() const { return code == 0 && signal == 0; }
  // "exited with status 1", "was killed by SIGSEGV".
  std::string describe() const;
};

// Owns a child process, and kills one that is still running at the end.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  // The child's stdout and stderr go to these descriptors; -1 leaves one as ours.
  Child(const Command& command, int out_fd, int error_fd);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  Exit wait();
  // Nothing if it still runs after `timeout_ms`.
  std::optional<Exit> wait_for(int timeout_ms);

 private:
  void reap(int options);

  pid_t pid_ = 0;
  std::optional<Exit> exit_;
};

struct Pipe {
  FileDescriptor read_end;
  FileDescriptor write_end;
};
Pipe make_pipe();

struct Finished {
  Exit exit;
  std::string out;
  std::string errors;
};
Finished run_to_end(const Command& command);

std::string variable(const char* name);
// On the PATH, unless `name` has a slash.
std::optional<Path> find_program(const std::string& name);
Path this_program();
// Makes the loader use only this ICD manifest. Empty for an empty path.
Environment driver_environment(const std::string& manifest);

}  // namespace vkr::os
