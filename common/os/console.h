// This process's standard input, output and error. Nothing here is buffered.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace vkr::os {

// Throws if not all of the text could be written.
void write_stdout(std::string_view text);
// Ignores a failure, since there is nowhere left to report it. Allocates no memory.
void write_stderr(std::string_view text) noexcept;
bool stdout_is_terminal();

// Takes over stdin and stdout for a protocol with a client. From then on, for this process and its
// children, stdin is empty and stdout goes to stderr, so stray I/O cannot corrupt the protocol.
class StdioChannel {
 public:
  StdioChannel();
  StdioChannel(const StdioChannel&) = delete;
  StdioChannel& operator=(const StdioChannel&) = delete;
  ~StdioChannel();

  // Waits for input, and returns what has arrived. The string is empty if the timeout or a signal
  // came first. Returns nullopt at once if the client has closed its end.
  std::optional<std::string> read(int timeout_ms);
  // Returns false if the text could not be delivered, which means that the client is gone.
  bool write(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vkr::os
