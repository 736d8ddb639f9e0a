#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/base/error.h"
#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "common/os/windows/internal.h"

namespace vkr::os::windows {
namespace {

class WindowsErrors : public std::error_category {
 public:
  const char* name() const noexcept override { return "Windows"; }
  std::string message(int code) const override {
    wchar_t text[512];
    std::wstring_view message(
        text, FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                             code, 0, text, std::size(text), nullptr));
    message = message.substr(0, message.find_last_not_of(L". \r\n") + 1);
    return message.empty() ? strf("error {}", code) : to_utf8(message);
  }
  std::error_condition default_error_condition(int code) const noexcept override {
    return std::system_category().default_error_condition(code);
  }
};

}  // namespace

// The last error stays, so that a caller can still ask for it.
Handle::~Handle() {
  if (handle_ == nullptr) return;
  const DWORD error = GetLastError();
  CloseHandle(handle_);
  SetLastError(error);
}

std::wstring to_wide(std::string_view text) {
  std::wstring wide(text.size(), 0);
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string narrow(3 * text.size(), 0);
  const auto size = static_cast<int>(text.size());
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr,
                                    nullptr));
  return narrow;
}

std::error_code last_error() {
  const auto code = static_cast<int>(GetLastError());
  static const auto* const category = new WindowsErrors;
  return {code, *category};
}

std::wstring long_form(const Path& path) {
  if (path.empty()) return L"";
  const std::wstring full = fs::absolute(path).native();
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

Handle open_file(const Path& path, DWORD access, DWORD disposition, DWORD flags) {
  return Handle(CreateFileW(long_form(path).c_str(), access,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

bool write_all(HANDLE file, ByteView bytes) {
  constexpr size_t kLargestWrite = 1 << 24;
  while (!bytes.empty()) {
    DWORD count = 0;
    const auto size = static_cast<DWORD>(std::min(bytes.size(), kLargestWrite));
    if (!WriteFile(file, bytes.data(), size, &count, nullptr)) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

Handle duplicate(HANDLE handle, bool is_inherited) {
  HANDLE copy = nullptr;
  // As a source, INVALID_HANDLE_VALUE would mean this process.
  if (handle != INVALID_HANDLE_VALUE)
    DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0, is_inherited,
                    DUPLICATE_SAME_ACCESS);
  return Handle(copy);
}

Pipe make_pipe() {
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  if (!CreatePipe(&read_end, &write_end, nullptr, 1 << 20))
    throw Error::could_not("cannot make a pipe: {}", last_error_text());
  return {Handle(read_end), Handle(write_end)};
}

struct PipeReader::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::string chunk;
  bool has_ended = false;
};

PipeReader::PipeReader(Handle pipe) : shared_(std::make_shared<Shared>()) {
  std::thread([shared = shared_, pipe = std::move(pipe)] {
    for (std::string buffer(1 << 20, 0);;) {
      DWORD count = 0;
      // On a pipe that is still open, a read of nothing means only that nothing was written.
      const bool goes_on =
          ReadFile(pipe.get(), buffer.data(), static_cast<DWORD>(buffer.size()), &count, nullptr) &&
          (count > 0 || PeekNamedPipe(pipe.get(), nullptr, 0, nullptr, nullptr, nullptr));
      std::unique_lock lock(shared->mutex);
      shared->changed.wait(lock, [&] { return shared->chunk.empty() || shared->has_ended; });
      shared->chunk.assign(buffer, 0, count);
      shared->has_ended = shared->has_ended || !goes_on;
      shared->changed.notify_all();
      if (shared->has_ended) return;
    }
  }).detach();
}

PipeReader::~PipeReader() {
  if (!shared_) return;
  const std::lock_guard lock(shared_->mutex);
  shared_->has_ended = true;
  shared_->changed.notify_all();
}

std::optional<std::string> PipeReader::read(int timeout_ms) {
  constexpr int kPollMs = 50;
  const int interruption_before = interruption();
  std::unique_lock lock(shared_->mutex);
  for (const Deadline deadline(timeout_ms / 1e3); shared_->chunk.empty();) {
    if (shared_->has_ended) return std::nullopt;
    if ((timeout_ms >= 0 && deadline.passed()) || interruption() != interruption_before) return "";
    shared_->changed.wait_for(
        lock, std::chrono::milliseconds(timeout_ms < 0 ? kPollMs : std::min(timeout_ms, kPollMs)));
  }
  shared_->changed.notify_all();
  return std::exchange(shared_->chunk, {});
}

}  // namespace vkr::os::windows
