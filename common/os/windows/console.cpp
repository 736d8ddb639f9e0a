#include "common/os/console.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

bool is_console(HANDLE stream) {
  DWORD mode = 0;
  return GetConsoleMode(stream, &mode) != 0;
}

// A console gets UTF-16, whatever its code page is. A file or a pipe gets the bytes as they are.
bool write_text(HANDLE stream, std::string_view text) noexcept {
  if (!is_console(stream)) return windows::write_all(stream, bytes_of(text));
  while (!text.empty()) {
    wchar_t wide[4096];
    size_t size = std::min(text.size(), std::size(wide));
    // A character's bytes stay together.
    for (int i = 0; i < 3 && size < text.size() && (text[size] & 0xC0) == 0x80; ++i) --size;
    const int count =
        MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(size), wide, std::size(wide));
    if (!WriteConsoleW(stream, wide, count, nullptr, nullptr)) return false;
    text.remove_prefix(size);
  }
  return true;
}

}  // namespace

void write_stdout(std::string_view text) {
  if (!write_text(GetStdHandle(STD_OUTPUT_HANDLE), text))
    throw Error::could_not("cannot write to stdout: {}", windows::last_error_text());
}

void write_stderr(std::string_view text) noexcept {
  write_text(GetStdHandle(STD_ERROR_HANDLE), text);
}

bool stdout_is_terminal() { return is_console(GetStdHandle(STD_OUTPUT_HANDLE)); }

// Copies of the original stdin and stdout, which no child inherits.
struct StdioChannel::State {
  windows::PipeReader in{windows::duplicate(GetStdHandle(STD_INPUT_HANDLE))};
  windows::Handle out = windows::duplicate(GetStdHandle(STD_OUTPUT_HANDLE));
};

// In a console program, _dup2 also changes the standard handle.
StdioChannel::StdioChannel() : state_(std::make_unique<State>()) {
  const int nothing = _open("NUL", _O_RDONLY);
  _dup2(nothing, 0);
  _close(nothing);
  _dup2(2, 1);
}

StdioChannel::~StdioChannel() = default;

std::optional<std::string> StdioChannel::read(int timeout_ms) {
  return state_->in.read(timeout_ms);
}

bool StdioChannel::write(std::string_view text) { return write_text(state_->out.get(), text); }

}  // namespace vkr::os
