#include "common/os/process_tree.h"

#include "common/os/windows/internal.h"
// It needs <windows.h> first.
#include <tlhelp32.h>

namespace vkr::os {
bool windows::close_windows_of(ProcessId id) {
  struct Search {
    ProcessId id;
    bool has_found = false;
  } search{id};
  EnumWindows(
      [](HWND window, LPARAM context) -> BOOL {
        auto& wanted = *reinterpret_cast<Search*>(context);
        DWORD owner = 0;
        GetWindowThreadProcessId(window, &owner);
        // A console's window passes for that of its first process, which may not be the only one.
        if (owner == wanted.id && IsWindowVisible(window) && window != GetConsoleWindow())
          wanted.has_found = PostMessageW(window, WM_CLOSE, 0, 0) || wanted.has_found;
        return TRUE;
      },
      reinterpret_cast<LPARAM>(&search));
  return search.has_found;
}

std::optional<uint64_t> start_time_if_running(ProcessId id) {
  const windows::Handle process(
      OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, id));
  FILETIME start;
  FILETIME unused;
  if (!process || WaitForSingleObject(process.get(), 0) != WAIT_TIMEOUT ||
      !GetProcessTimes(process.get(), &start, &unused, &unused, &unused))
    return std::nullopt;
  return uint64_t{start.dwHighDateTime} << 32 | start.dwLowDateTime;
}

std::multimap<ProcessId, ProcessId> processes_by_parent() {
  std::multimap<ProcessId, ProcessId> all;
  const windows::Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{sizeof entry};
  for (BOOL has_more = Process32FirstW(snapshot.get(), &entry); has_more;
       has_more = Process32NextW(snapshot.get(), &entry))
    all.emplace(entry.th32ParentProcessID, entry.th32ProcessID);
  return all;
}

// Windows has no way to ask a single console program to end.
void terminate_process(ProcessId id) {
  const windows::Handle event(
      OpenEventW(EVENT_MODIFY_STATE, FALSE, windows::ending_event_name(id).c_str()));
  if (event)
    SetEvent(event.get());
  else if (!windows::close_windows_of(id))
    kill_process(id);
}

void kill_process(ProcessId id) {
  if (const windows::Handle process(OpenProcess(PROCESS_TERMINATE, FALSE, id)); process)
    TerminateProcess(process.get(), windows::kTerminatedStatus);
}

}  // namespace vkr::os
