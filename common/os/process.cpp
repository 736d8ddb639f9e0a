#include "common/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "common/base/error.h"
#include "common/os/signals.h"

namespace vkr::os {
namespace {

std::vector<std::string> merged_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "="))))
      entries.emplace_back(*entry);
  for (const auto& [name, value] : changes)
    if (!value.empty()) entries.push_back(strf("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string Exit::describe() const {
  if (signal == 0) return strf("exited with status {}", code);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? strf("was killed by SIG{}", name)
                         : strf("was killed by signal {}", signal);
}

Child::Child(const Command& command, int out_fd, int error_fd) {
  const std::vector<std::string> environment = merged_environment(command.environment);
  const std::vector<char*> argv = pointers_to(command.arguments);
  const std::vector<char*> envp = pointers_to(environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (out_fd >= 0) posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
  if (error_fd >= 0) posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
  if (!command.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (command.own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw Error::bad_input("cannot run {}: {}", command.arguments[0],
                           std::generic_category().message(error));
}

Child::~Child() {
  // One that is stuck in a GPU driver may not die at once, and is then left to the system.
  if (exit_) return;
  kill(pid_, SIGKILL);
  wait_for(10'000);
}

void Child::reap(int options) {
  int status = 0;
  const pid_t reaped = exit_ ? 0 : waitpid(pid_, &status, options);
  if (reaped == pid_)
    exit_ = WIFSIGNALED(status) ? Exit{0, WTERMSIG(status)} : Exit{WEXITSTATUS(status), 0};
  else if (reaped < 0 && errno == ECHILD)
    exit_ = Exit{};
}

Exit Child::wait() {
  while (!exit_) reap(0);
  return *exit_;
}

std::optional<Exit> Child::wait_for(int timeout_ms) {
  for (reap(WNOHANG); !exit_ && timeout_ms-- > 0; reap(WNOHANG)) usleep(1000);
  return exit_;
}

Pipe make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw Error::could_not("cannot make a pipe: {}", errno_text());
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

Finished run_to_end(const Command& command) {
  Pipe out = make_pipe();
  Pipe errors = make_pipe();
  Child child(command, out.write_end.get(), errors.write_end.get());
  out.write_end = FileDescriptor();
  errors.write_end = FileDescriptor();
  Finished finished;
  pollfd ends[] = {{out.read_end.get(), POLLIN, 0}, {errors.read_end.get(), POLLIN, 0}};
  while (ends[0].fd >= 0 || ends[1].fd >= 0) {
    throw_if_interrupted();
    if (poll(ends, 2, 100) <= 0) continue;
    for (pollfd& end : ends) {
      if (end.revents == 0) continue;
      char chunk[1 << 16];
      const ssize_t count = read(end.fd, chunk, sizeof chunk);
      if (count > 0)
        (&end == ends ? finished.out : finished.errors).append(chunk, count);
      else if (count == 0 || errno != EINTR)
        end.fd = -1;
    }
  }
  finished.exit = child.wait();
  throw_if_interrupted();
  return finished;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<Path> find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder :
       is_path ? std::vector<std::string>{"."} : split(variable("PATH"), ":")) {
    const Path path = Path(folder) / name;
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return absolute_path(path);
  }
  return std::nullopt;
}

Path this_program() { return fs::read_symlink("/proc/self/exe"); }

Environment driver_environment(const std::string& manifest) {
  if (manifest.empty()) return {};
  if (read_file(manifest, 1 << 20).find("\"ICD\"") == std::string::npos)
    throw Error::bad_input(
        "{} is not a driver's manifest, such as those in /usr/share/vulkan/icd.d", manifest);
  const std::string path = absolute_path(manifest).string();
  return {{"VK_DRIVER_FILES", path}, {"VK_ICD_FILENAMES", path}};
}

}  // namespace vkr::os
