#include "common/os/system.h"

#include <atomic>

#include "common/base/error.h"
#include "common/os/home.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

template <typename Function>
Function* function_in(const wchar_t* library, const char* name) {
  const HMODULE module = GetModuleHandleW(library);
  return module != nullptr
             ? reinterpret_cast<Function*>(reinterpret_cast<void*>(GetProcAddress(module, name)))
             : nullptr;
}

// Matches one character against the start of a pattern, which is no "*". Returns the length of that
// part of the pattern, or 0 if the character does not match.
size_t match_character(std::wstring_view pattern, wchar_t c) {
  if (pattern[0] == L'\\' && pattern.size() > 1) return pattern[1] == c ? 2 : 0;
  const bool is_negated = pattern.starts_with(L"[!") || pattern.starts_with(L"[^");
  const size_t first = is_negated ? 2 : 1;
  const size_t end = pattern[0] == L'[' ? pattern.find(L']', first + 1) : std::wstring_view::npos;
  if (end == std::wstring_view::npos) return pattern[0] == L'?' || pattern[0] == c ? 1 : 0;
  bool is_listed = false;
  for (size_t i = first; i < end; ++i) {
    const wchar_t lowest = pattern[i];
    if (pattern[i + 1] == L'-' && i + 2 < end) i += 2;
    is_listed = is_listed || (lowest <= c && c <= pattern[i]);
  }
  return is_listed != is_negated ? end + 1 : 0;
}

// A C library takes a function without arguments, so each handler has a function of its own.
constexpr size_t kMaxExitHandlers = 2;
std::atomic<void (*)()> exit_handlers[kMaxExitHandlers];

template <size_t kIndex>
void run_exit_handler() {
  // By then Windows has ended the other threads, wherever they were.
  if (function_in<BOOLEAN NTAPI()>(L"ntdll.dll", "RtlDllShutdownInProgress")()) return;
  if (const auto handler = exit_handlers[kIndex].exchange(nullptr)) handler();
}

}  // namespace

std::string host_name() {
  wchar_t name[256];
  DWORD length = std::size(name);
  return GetComputerNameExW(ComputerNameDnsHostname, name, &length)
             ? windows::to_utf8({name, length})
             : "";
}

uint64_t physical_memory_bytes() {
  MEMORYSTATUSEX memory{sizeof memory};
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys;
}

std::string utc_time_text() {
  SYSTEMTIME now;
  GetSystemTime(&now);
  return strf("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", now.wYear, now.wMonth, now.wDay, now.wHour,
              now.wMinute, now.wSecond);
}

// PathMatchSpec has no [...] and ignores case, so a selector would mean something else here.
bool matches_glob(const std::string& pattern, const std::string& text) {
  const std::wstring parts = windows::to_wide(pattern);
  const std::wstring characters = windows::to_wide(text);
  size_t part = 0;
  // After a mismatch, the latest "*" takes one more character.
  std::optional<size_t> after_star;
  for (size_t at = 0, star_end = 0; at < characters.size();) {
    if (part < parts.size() && parts[part] == L'*') {
      after_star = ++part;
      star_end = at;
    } else if (const size_t length =
                   part < parts.size()
                       ? match_character(std::wstring_view(parts).substr(part), characters[at])
                       : 0) {
      part += length;
      ++at;
    } else if (after_star) {
      part = *after_star;
      at = ++star_end;
    } else {
      return false;
    }
  }
  return parts.find_first_not_of(L'*', part) == std::wstring::npos;
}

// Libraries have functions for UTF-16 here.
struct Utf8Locale::State {};
Utf8Locale::Utf8Locale() = default;
Utf8Locale::~Utf8Locale() = default;

void* load_vulkan_entry_point() {
  // It is sought beside the program and in the system's folder, and not in the working directory.
  static const HMODULE library =
      LoadLibraryExW(L"vulkan-1.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const FARPROC function =
      library != nullptr ? GetProcAddress(library, "vkGetInstanceProcAddr") : nullptr;
  if (function == nullptr)
    throw Error::could_not("the Vulkan loader, vulkan-1.dll, cannot be loaded; {}", kLoaderRemedy);
  return reinterpret_cast<void*>(function);
}

Path system_library_folder() { return windows::filled_by(GetSystemDirectoryW); }

void keep_this_library_loaded() {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     reinterpret_cast<const wchar_t*>(&exit_handlers), &module);
}

// A DLL's own exit handlers run too late, so this uses those of the application's C library.
void at_application_exit(void (*handler)()) {
  static std::atomic<size_t> count = 0;
  constexpr std::array<void (*)(), kMaxExitHandlers> kRunners = {run_exit_handler<0>,
                                                                 run_exit_handler<1>};
  const size_t index = count++;
  void (*const runner)() = kRunners.at(index);
  exit_handlers[index] = handler;
  for (const auto& [library, name] :
       {std::pair(L"ucrtbase.dll", "_crt_atexit"), std::pair(L"ucrtbased.dll", "_crt_atexit"),
        std::pair(L"msvcrt.dll", "atexit")})
    if (auto* const add = function_in<int(void (*)())>(library, name)) add(runner);
}

std::string home_folder() { return variable("USERPROFILE"); }

Path state_folder() {
  const Path local = variable("LOCALAPPDATA");
  return local.is_absolute() ? local / "vkreplay" : Path();
}

}  // namespace vkr::os
