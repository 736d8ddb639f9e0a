// Running other programs, and identifying this one. Only shell_command() involves a shell.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/os/environment.h"
#include "common/os/files.h"

namespace vkr::os {

// No process has the id 0.
using ProcessId = uint32_t;

struct Command {
  std::vector<std::string> arguments;
  Environment environment;  // Changes to this process's environment.
  Path directory;           // The working directory. If empty, it is the same as ours.
  bool own_group = false;   // Starts a new process group, for Child::terminate_group().
};

// The command with which the system's shell runs a line that the user has typed.
Command shell_command(const std::string& line);

// Where a child's output goes. By default the child shares our stdout and stderr.
struct Redirection {
  bool stdout_to_stderr = false;
  // The child appends to these files, which exist by the time it has started.
  Path stdout_file;
  Path stderr_file;
};

// How a process ended.
struct Exit {
  int code = 0;
  // The signal that killed the process, or 0. On Windows, it is the one for that kind of crash.
  int signal = 0;

  bool ok() const { return code == 0 && signal == 0; }
  // For example "exited with status 1" or "was killed by SIGSEGV".
  std::string describe() const;
  // The status with which a program that only runs this one should end.
  int status_to_pass_on() const;
  // For a shell_command(): whether the shell could not find or run the command.
  bool is_unknown_command() const;
};

// Owns a child process. The destructor kills the child if it is still running.
class Child {
 public:
  explicit Child(const Command& command, const Redirection& redirection = {});
  // Takes ownership of a child that the platform's own code has started.
  struct State;
  explicit Child(std::unique_ptr<State> state);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  ProcessId id() const;
  Exit wait();
  // Returns nullopt if the child is still running after the timeout.
  std::optional<Exit> wait_for(int timeout_ms);

  // Asks the child and all that it started to exit. The command must have set `own_group`.
  void terminate_group();
  // Ends the child without letting it clean up.
  void kill();

 private:
  std::unique_ptr<State> state_;
  std::optional<Exit> exit_;
};

struct Finished {
  Exit exit;
  std::string out;
  std::string errors;
};
// Runs a command and collects its stdout and stderr. Throws if this process is interrupted.
Finished run_to_end(const Command& command);

// Finds an executable file: `name` itself if it has a slash, and otherwise on the PATH.
std::optional<Path> find_program(const Path& name);

// The arguments of main(), in UTF-8.
std::vector<std::string> own_arguments(int count, char** arguments);
ProcessId this_process_id();
// The executable file of this process.
Path this_program();
// The name by which this process was started, without its folder.
std::string this_program_name();

}  // namespace vkr::os
