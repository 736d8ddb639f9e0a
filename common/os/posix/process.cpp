#include "common/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/base/error.h"
#include "common/os/posix/internal.h"
#include "common/os/program_name.h"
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

Error cannot_run(const Command& command, int error) {
  return Error::bad_input("cannot run {}: {}", command.arguments[0],
                          std::generic_category().message(error));
}

std::unique_ptr<Child::State> child_with_id(pid_t id) {
  return std::make_unique<Child::State>(Child::State{id});
}

std::optional<Exit> collect_exit(pid_t id, bool block) {
  int status = 0;
  const pid_t ended = waitpid(id, &status, block ? 0 : WNOHANG);
  if (ended > 0)
    return WIFSIGNALED(status) ? Exit{0, WTERMSIG(status)} : Exit{WEXITSTATUS(status), 0};
  // A status that is lost must not read as success.
  return ended < 0 && errno == ECHILD ? std::optional(Exit{255, 0}) : std::nullopt;
}

// Does what spawn() does, and starts the child with SIGCHLD ignored, which posix_spawn cannot.
std::unique_ptr<Child::State> spawn_ignoring_sigchld(const Command& command, int out_fd,
                                                     int error_fd) {
  const std::vector<std::string> environment = merged_environment(command.environment);
  const std::vector<char*> argv = pointers_to(command.arguments);
  const std::vector<char*> envp = pointers_to(environment);
  posix::Pipe failure = posix::make_pipe();
  const pid_t pid = fork();
  if (pid < 0) throw cannot_run(command, errno);
  int error = 0;
  if (pid == 0) {
    posix::restore_signals();
    std::signal(SIGCHLD, SIG_IGN);
    if ((out_fd < 0 || dup2(out_fd, STDOUT_FILENO) >= 0) &&
        (error_fd < 0 || dup2(error_fd, STDERR_FILENO) >= 0) &&
        (command.directory.empty() || chdir(command.directory.c_str()) == 0) &&
        (!command.own_group || setpgid(0, 0) == 0))
      execvpe(argv[0], argv.data(), envp.data());
    error = errno;
    posix::write_all(failure.write_end.get(), bytes_at(&error, sizeof error));
    _exit(127);
  }
  // A successful exec closes the pipe without writing to it.
  failure.write_end = posix::FileDescriptor();
  if (TEMP_FAILURE_RETRY(read(failure.read_end.get(), &error, sizeof error)) <= 0)
    return child_with_id(pid);
  Child(child_with_id(pid)).wait();
  throw cannot_run(command, error);
}

}  // namespace

std::unique_ptr<Child::State> posix::spawn(const Command& command, int out_fd, int error_fd,
                                           int connection_fd) {
  posix::keep_exit_statuses();
  const std::vector<std::string> environment = merged_environment(command.environment);
  const std::vector<char*> argv = pointers_to(command.arguments);
  const std::vector<char*> envp = pointers_to(environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (out_fd >= 0) posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
  if (error_fd >= 0) posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
  if (connection_fd >= 0) posix_spawn_file_actions_adddup2(&actions, connection_fd, kConnectionFd);
  if (!command.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (command.own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw cannot_run(command, error);
  return child_with_id(pid);
}

posix::FileDescriptor posix::open_for_child(const Path& path) {
  if (path.empty()) return posix::FileDescriptor();
  posix::FileDescriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0)
    throw Error::could_not("cannot open {}: {}", path.string(), posix::errno_text());
  return file;
}

bool posix::keep_exit_statuses() {
  static std::atomic<bool> was_ignored = false;
  struct sigaction action {};
  if (sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    was_ignored = true;
    std::signal(SIGCHLD, SIG_DFL);
  }
  return was_ignored;
}

std::string Exit::describe() const {
  if (signal == 0) return strf("exited with status {}", code);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? strf("was killed by SIG{}", name)
                         : strf("was killed by signal {}", signal);
}

// This is how a shell reports a signal.
int Exit::status_to_pass_on() const { return signal != 0 ? 128 + signal : code; }

bool Exit::is_unknown_command() const { return code == 126 || code == 127; }

Child::Child(std::unique_ptr<State> state) : state_(std::move(state)) {}

Child::Child(const Command& command, const Redirection& redirection) {
  const posix::FileDescriptor out = posix::open_for_child(redirection.stdout_file);
  const posix::FileDescriptor errors = posix::open_for_child(redirection.stderr_file);
  // The user's program inherits what it would have if it had been started directly.
  const int out_fd = redirection.stdout_to_stderr ? STDERR_FILENO : out.get();
  state_ = posix::keep_exit_statuses() ? spawn_ignoring_sigchld(command, out_fd, errors.get())
                                       : posix::spawn(command, out_fd, errors.get());
}

Child::~Child() {
  // A child that is stuck in a GPU driver may not die at once. It is then left to the system.
  kill();
  wait_for(10'000);
}

ProcessId Child::id() const { return state_->id; }

Exit Child::wait() {
  while (!exit_) exit_ = collect_exit(state_->id, true);
  return *exit_;
}

std::optional<Exit> Child::wait_for(int timeout_ms) {
  while (!exit_ && !(exit_ = collect_exit(state_->id, false)) && timeout_ms-- > 0) usleep(1000);
  return exit_;
}

// Once a child's exit has been collected, its id may belong to another process.
void Child::terminate_group() {
  if (!exit_) ::kill(-state_->id, SIGTERM);
}

void Child::kill() {
  if (!exit_) ::kill(state_->id, SIGKILL);
}

Command shell_command(const std::string& line) { return {{"/bin/sh", "-c", line}}; }

Finished run_to_end(const Command& command) {
  posix::Pipe out = posix::make_pipe();
  posix::Pipe errors = posix::make_pipe();
  Child child(posix::spawn(command, out.write_end.get(), errors.write_end.get()));
  out.write_end = posix::FileDescriptor();
  errors.write_end = posix::FileDescriptor();
  Finished finished;
  pollfd ends[] = {{out.read_end.get(), POLLIN, 0}, {errors.read_end.get(), POLLIN, 0}};
  while (ends[0].fd >= 0 || ends[1].fd >= 0) {
    throw_if_interrupted();
    if (poll(ends, 2, 100) <= 0) continue;
    for (pollfd& end : ends) {
      if (end.revents == 0) continue;
      if (const std::optional<std::string> text = posix::read_available(end.fd, 0))
        (&end == ends ? finished.out : finished.errors) += *text;
      else
        end.fd = -1;
    }
  }
  finished.exit = child.wait();
  throw_if_interrupted();
  return finished;
}

std::optional<Path> find_program(const Path& name) {
  const bool is_path = name.has_parent_path();
  for (const std::string& folder :
       is_path ? std::vector<std::string>{"."} : split(variable("PATH"), ":")) {
    const Path path = Path(folder) / name;
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return absolute_path(path);
  }
  return std::nullopt;
}

std::vector<std::string> own_arguments(int count, char** arguments) {
  return {arguments, arguments + count};
}

ProcessId this_process_id() { return getpid(); }

Path this_program() { return fs::read_symlink("/proc/self/exe"); }

std::string this_program_name() {
  // Some programs put their whole command line in argv[0]. Under Wine, it is a Windows path.
  const std::string title = program_invocation_name;
  if (title.find(' ') == std::string::npos || (title.ends_with(".exe") && title[1] == ':'))
    return program_name({title});
  std::error_code unknown;
  return fs::read_symlink("/proc/self/exe", unknown).filename().string();
}

}  // namespace vkr::os
