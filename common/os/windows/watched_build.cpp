// The build runs with this process as its debugger, which Windows tells of each new process.
#include "common/os/watched_build.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/os/signals.h"
#include "common/os/windows/internal.h"
// It needs <windows.h> first.
#include <winternl.h>

namespace vkr::os {
namespace {

// The start of a 64-bit process's RTL_USER_PROCESS_PARAMETERS. The header has no name for the
// working directory.
struct ProcessParameters {
  char unused[0x38];
  UNICODE_STRING directory;
  HANDLE directory_handle;
  UNICODE_STRING dll_path;
  UNICODE_STRING program;
  UNICODE_STRING command_line;
};
static_assert(offsetof(ProcessParameters, command_line) ==
              offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine));

template <typename Value>
Value value_in(HANDLE process, const void* address) {
  Value value{};
  ReadProcessMemory(process, address, &value, sizeof value, nullptr);
  return value;
}

std::wstring text_in(HANDLE process, const UNICODE_STRING& place) {
  std::wstring text(place.Length / sizeof(wchar_t), 0);
  return ReadProcessMemory(process, place.Buffer, text.data(), place.Length, nullptr) ? text : L"";
}

std::optional<StartedProgram> as_compiler(HANDLE process) {
  PROCESS_BASIC_INFORMATION basics{};
  NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, nullptr);
  const auto parameters = value_in<ProcessParameters>(
      process, value_in<PEB>(process, basics.PebBaseAddress).ProcessParameters);
  const Path program = text_in(process, parameters.program);
  if (!lower_case(program.filename().string()).starts_with("glsl")) return std::nullopt;
  const std::vector<std::string> words =
      windows::split_command_line(text_in(process, parameters.command_line));
  if (words.size() < 2) return std::nullopt;
  return StartedProgram{program,
                        absolute_path(text_in(process, parameters.directory)),
                        {words.begin() + 1, words.end()}};
}

class Debugger {
 public:
  Debugger() = default;
  Debugger(const Debugger&) = delete;
  Debugger& operator=(const Debugger&) = delete;
  // Build servers, such as MSBuild's, go on after the build.
  ~Debugger() {
    for (const DWORD id : running_) DebugActiveProcessStop(id);
  }

  // Takes the next event, if one comes soon. Returns false once `root` has ended.
  bool step(ProcessId root, std::vector<StartedProgram>& compilers) {
    DEBUG_EVENT event;
    if (!WaitForDebugEvent(&event, 50)) return true;
    DWORD answer = DBG_CONTINUE;
    if (event.dwDebugEventCode == CREATE_PROCESS_DEBUG_EVENT) {
      const windows::Handle file(event.u.CreateProcessInfo.hFile);
      running_.insert(event.dwProcessId);
      if (auto compiler = as_compiler(event.u.CreateProcessInfo.hProcess))
        compilers.push_back(std::move(*compiler));
    } else if (event.dwDebugEventCode == LOAD_DLL_DEBUG_EVENT) {
      const windows::Handle file(event.u.LoadDll.hFile);
    } else if (event.dwDebugEventCode == EXIT_PROCESS_DEBUG_EVENT) {
      running_.erase(event.dwProcessId);
    } else if (event.dwDebugEventCode == EXCEPTION_DEBUG_EVENT) {
      // These are raised only because there is a debugger: when a process starts, when a 32-bit
      // one does, and when one closes a handle that is not valid.
      constexpr DWORD kForDebugger[] = {EXCEPTION_BREAKPOINT, 0x4000001F, EXCEPTION_INVALID_HANDLE};
      if (std::ranges::count(kForDebugger, event.u.Exception.ExceptionRecord.ExceptionCode) == 0)
        answer = DBG_EXCEPTION_NOT_HANDLED;
    }
    ContinueDebugEvent(event.dwProcessId, event.dwThreadId, answer);
    return event.dwDebugEventCode != EXIT_PROCESS_DEBUG_EVENT || event.dwProcessId != root;
  }

 private:
  std::set<DWORD> running_;
};

}  // namespace

WatchedBuild watch_build(const std::vector<std::string>& command, const Path& /*library_folder*/) {
  // Without this variable, a process that has a debugger gets a slow heap.
  Child child(windows::spawn({command, {{"_NO_DEBUG_HEAP", "1"}}},
                             {.out = GetStdHandle(STD_ERROR_HANDLE), .flags = DEBUG_PROCESS}));
  DebugSetProcessKillOnExit(FALSE);
  WatchedBuild build;
  {
    const SignalForwarding forwarding(child);
    for (Debugger debugger; debugger.step(child.id(), build.compilers);) {
    }
    build.exit = child.wait();
    forwarding.share_interruption();
  }
  throw_if_interrupted();
  return build;
}

}  // namespace vkr::os
