#include "common/os/signals.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr::os {
namespace {

constexpr int kInterruptingSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// These are handled only while signals are being forwarded.
constexpr int kForwardedSignals[] = {SIGUSR1, SIGUSR2};

std::atomic<int> caught_signal = 0;
std::atomic<pid_t> forwarding_target = 0;

void on_signal(int number, siginfo_t* info, void*) {
  const int saved_errno = errno;
  const pid_t application = forwarding_target;
  if (application == 0 && caught_signal.exchange(number) == number) _exit(128 + number);
  // The terminal signals the whole process group, so the application has already received it.
  if (application != 0 && info->si_code != SI_KERNEL) kill(application, number);
  errno = saved_errno;
}

// Installs on_signal(), or the default action. A signal that is being ignored, as under nohup,
// stays ignored for this process and its children.
void set_signal_handler(int number, bool install) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action = {};
  if (install) {
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO;
  }
  sigaction(number, &action, nullptr);
}

}  // namespace

void catch_signals() {
  for (const int number : kInterruptingSignals) set_signal_handler(number, true);
}

void posix::restore_signals() {
  for (const int number : kInterruptingSignals) set_signal_handler(number, false);
}

int interruption() { return caught_signal; }

void throw_if_interrupted() {
  if (caught_signal != 0) throw Error::could_not("interrupted");
}

void exit_if_interrupted() {
  if (caught_signal == 0) return;
  posix::restore_signals();
  std::raise(caught_signal);
}

SignalForwarding::SignalForwarding(const Child& application) {
  forwarding_target = static_cast<pid_t>(application.id());
  for (const int number : kForwardedSignals) set_signal_handler(number, true);
  // A signal may have arrived while the application was being started.
  if (const int early = caught_signal.exchange(0)) kill(forwarding_target, early);
}

SignalForwarding::~SignalForwarding() {
  for (const int number : kForwardedSignals) set_signal_handler(number, false);
  forwarding_target = 0;
}

std::thread start_thread_without_signals(std::function<void()> work) {
  // A new thread inherits the signal mask of the thread that creates it.
  struct SignalsBlocked {
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  return std::thread(std::move(work));
}

}  // namespace vkr::os
