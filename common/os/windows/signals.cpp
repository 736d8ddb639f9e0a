// Ctrl-C, Ctrl-Break and the closing of the console stand in for signals, and so does an event that
// another vkreplay can set.
#include "common/os/signals.h"

#include <mutex>

#include "common/base/text.h"
#include "common/os/process_tree.h"
#include "common/os/windows/internal.h"

namespace vkr::os {

struct SignalForwarding::State {
  ProcessTree processes;
  int ending_signal = 0;  // The latest signal that asked the application to end.
};

namespace {

// Windows calls the handlers on threads of their own, perhaps while the process is exiting.
struct Interruptions {
  std::mutex mutex;
  int caught_signal = 0;
  SignalForwarding::State* forwarding = nullptr;
};

Interruptions& interruptions() {
  static auto* const all = new Interruptions;
  return *all;
}

[[noreturn]] void exit_as_by_ctrl_c() { ExitProcess(STATUS_CONTROL_C_EXIT); }

void on_signal(int number, bool forward) {
  Interruptions& all = interruptions();
  const std::lock_guard lock(all.mutex);
  if (all.forwarding == nullptr) {
    if (std::exchange(all.caught_signal, number) == number) exit_as_by_ctrl_c();
    return;
  }
  all.forwarding->ending_signal = number;
  if (forward)
    all.forwarding->processes.terminate();
  else
    all.forwarding->processes.for_each_member(windows::close_windows_of);
}

// The console tells all of its processes of a key, so only an application with windows must still
// be told.
BOOL WINAPI on_console_event(DWORD event) {
  const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  on_signal(is_key ? windows::kSigint : windows::kSigterm, !is_key);
  // For the other events, Windows ends the process when this returns, or after 5 s.
  if (!is_key) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

std::wstring windows::ending_event_name(ProcessId id) {
  return to_wide(strf("Local\\vkreplay-end-{}", id));
}

void catch_signals() {
  // Children inherit this, so that one that lacks a DLL exits without waiting in a dialog.
  SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS);
  SetConsoleCtrlHandler(on_console_event, TRUE);
  const HANDLE event =
      CreateEventW(nullptr, FALSE, FALSE, windows::ending_event_name(this_process_id()).c_str());
  HANDLE waiting = nullptr;
  RegisterWaitForSingleObject(
      &waiting, event, [](void*, BOOLEAN) { on_signal(windows::kSigterm, true); }, nullptr,
      INFINITE, WT_EXECUTEONLYONCE);
}

int interruption() {
  const std::lock_guard lock(interruptions().mutex);
  return interruptions().caught_signal;
}

void exit_if_interrupted() {
  if (interruption() != 0) exit_as_by_ctrl_c();
}

SignalForwarding::SignalForwarding(const Child& application) : state_(std::make_unique<State>()) {
  Interruptions& all = interruptions();
  const std::lock_guard lock(all.mutex);
  state_->processes.add(application.id());
  all.forwarding = state_.get();
  // A signal may have arrived while the application was being started.
  state_->ending_signal = std::exchange(all.caught_signal, 0);
  if (state_->ending_signal != 0) state_->processes.terminate();
}

SignalForwarding::~SignalForwarding() {
  {
    const std::lock_guard lock(interruptions().mutex);
    interruptions().forwarding = nullptr;
  }
  // A script ends at once, while the program that it started may still be writing a capture.
  if (asked_to_end()) state_->processes.wait_for(kTimeToExitS);
}

bool SignalForwarding::asked_to_end() const {
  const std::lock_guard lock(interruptions().mutex);
  return state_->ending_signal != 0;
}

void SignalForwarding::share_interruption() const {
  const std::lock_guard lock(interruptions().mutex);
  if (state_->ending_signal != 0) interruptions().caught_signal = state_->ending_signal;
}

std::thread start_thread_without_signals(std::function<void()> work) {
  return std::thread(std::move(work));
}

}  // namespace vkr::os
