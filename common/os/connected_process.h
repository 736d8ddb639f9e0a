// A child process with a byte stream in each direction, and the child's end of those streams.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/process.h"

namespace vkr::os {

class Connection {
 public:
  // In a process that a ConnectedChild has started. The process then dies with its parent, and
  // dumps no core. Throws if it was started in another way.
  static Connection to_parent();

  Connection(Connection&&) noexcept;
  ~Connection();

  // What is written after the other process has ended is lost.
  void write(std::string_view bytes);
  // Waits for the other process to write, and returns what has arrived. The string is empty if the
  // timeout or a signal came first. Returns nullopt once that process has ended or closed its end,
  // and everything has been read.
  std::optional<std::string> read(int timeout_ms);
  // The other process then reads the end of its input.
  void close();

 private:
  friend class ConnectedChild;
  struct State;
  explicit Connection(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

class ConnectedChild {
 public:
  // The child's stdout and stderr go to `output_file`, or else to our stderr. The calling thread
  // must outlive the child.
  ConnectedChild(const Command& command, const Path& output_file);

  Connection& connection() { return *connection_; }
  Child& process() { return *process_; }

 private:
  std::optional<Connection> connection_;
  std::optional<Child> process_;
};

}  // namespace vkr::os
