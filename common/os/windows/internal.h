// What the files of the Windows implementation share. Nothing outside this folder includes it.
#pragma once

#include <windows.h>

#include <optional>
#include <string>
#include <utility>

#include "common/base/bytes.h"
#include "common/os/process.h"

namespace vkr::os::windows {

// Owns a kernel object's handle. Both of Windows' values for "no handle" become null.
class Handle {
 public:
  Handle() = default;
  explicit Handle(HANDLE handle) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle();
  HANDLE get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  HANDLE handle_ = nullptr;
};

// What is not valid in one encoding becomes U+FFFD in the other.
std::wstring to_wide(std::string_view text);
std::string to_utf8(std::wstring_view text);

// Calls a function that fills a buffer and returns the text's length, or the size that it needs.
template <typename Fill>
std::wstring filled_by(const Fill& fill) {
  for (std::wstring text(MAX_PATH, 0);;) {
    const size_t length = fill(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = length < text.size();
    text.resize(fits ? length : length + text.size());
    if (fits) return text;
  }
}

// From GetLastError(). The messages are UTF-8, in the user's language.
std::error_code last_error();
inline std::string last_error_text() { return last_error().message(); }

// The form of a path that may have any length: absolute, and after \\?\.
std::wstring long_form(const Path& path);
// Others may read, write, rename and delete the file while it is open. A folder can be opened too.
Handle open_file(const Path& path, DWORD access, DWORD disposition, DWORD flags = 0);
// Returns false, with the last error set, if not all of the bytes were written.
bool write_all(HANDLE file, ByteView bytes);
Handle duplicate(HANDLE handle, bool is_inherited = false);

struct Pipe {
  Handle read_end;
  Handle write_end;
};
Pipe make_pipe();

// Reads a pipe with a timeout, which Windows offers only for pipes that were made for it. A thread
// reads one chunk ahead. It ends when the pipe does, even if that is after the destructor.
class PipeReader {
 public:
  explicit PipeReader(Handle pipe);
  PipeReader(PipeReader&&) = default;
  ~PipeReader();

  // The string is empty if the timeout or an interruption came first. Returns nullopt at the end of
  // the input, and after an error.
  std::optional<std::string> read(int timeout_ms);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// How a child starts. A null handle leaves that stream the same as ours.
struct Start {
  HANDLE out = nullptr;
  HANDLE errors = nullptr;
  std::vector<HANDLE> inherited;  // They must be inheritable. They keep their values in the child.
  DWORD flags = 0;                // For CreateProcess.
  bool dies_with_us = false;
};
std::unique_ptr<Child::State> spawn(const Command& command, const Start& start);
// Returns no handle for an empty path.
Handle open_for_child(const Path& path);

Path shell_program();
bool is_batch_file(const Path& program);
// The text from which a program's C library gets these arguments back.
std::wstring command_line_for(const Path& program, const std::vector<std::string>& arguments);
std::vector<std::string> split_command_line(const std::wstring& line);
// Our environment with the changes, as CreateProcess takes it.
std::wstring environment_block(const Environment& changes);

// Posts WM_CLOSE. Returns false if the process shows no window.
bool close_windows_of(ProcessId id);
// A process that has called catch_signals() takes this event for a request to end.
std::wstring ending_event_name(ProcessId id);

// Results give these numbers on every system.
constexpr int kSigint = 2, kSigill = 4, kSigabrt = 6, kSigfpe = 8, kSigkill = 9, kSigsegv = 11,
              kSigterm = 15;
// The exit status of a process that we have ended: DBG_TERMINATE_PROCESS.
constexpr DWORD kTerminatedStatus = 0x40010004;

}  // namespace vkr::os::windows

struct vkr::os::Child::State {
  ProcessId id = 0;
  windows::Handle process;
  windows::Handle job;  // Closing it ends the process.
};
