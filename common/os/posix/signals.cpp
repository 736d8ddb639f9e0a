#include "common/os/signals.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "common/os/posix/internal.h"
#include "common/os/process_tree.h"

namespace vkr::os {
namespace {

constexpr int kInterruptingSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// These are handled only while signals are being forwarded.
constexpr int kForwardedSignals[] = {SIGUSR1, SIGUSR2};

std::atomic<int> caught_signal = 0;
std::atomic<pid_t> forwarding_target = 0;
// The latest signal that asked the application to end.
std::atomic<int> ending_signal = 0;
// A handler cannot safely list processes, so it leaves these signals to a thread. Bit N is signal
// N.
std::atomic<uint32_t> unforwarded_signals = 0;
sem_t forwarding_wakeup;

void end_application(int number, bool forward) {
  ending_signal = number;
  if (forward) unforwarded_signals |= 1U << number;
  sem_post(&forwarding_wakeup);
}

void on_signal(int number, siginfo_t* info, void*) {
  const int saved_errno = errno;
  const pid_t application = forwarding_target;
  // The terminal signals the whole process group, so the application has already received it.
  const bool forward = info->si_code != SI_KERNEL;
  if (application == 0) {
    if (caught_signal.exchange(number) == number) _exit(128 + number);
  } else if (number == SIGUSR1 || number == SIGUSR2) {
    // These would kill any of the application's children that do not expect them.
    if (forward) kill(application, number);
  } else {
    end_application(number, forward);
  }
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

void exit_if_interrupted() {
  if (caught_signal == 0) return;
  posix::restore_signals();
  std::raise(caught_signal);
}

struct SignalForwarding::State {
  ProcessTree processes;
  std::atomic<bool> done = false;
  std::thread thread;

  void forward_until_done(pid_t application) {
    for (bool last = false; !last;) {
      sem_wait(&forwarding_wakeup);
      last = done;
      const uint32_t signals = unforwarded_signals.exchange(0);
      for (const int number : kInterruptingSignals) {
        if ((signals >> number & 1) == 0) continue;
        // Without /proc, only the application itself is known.
        const auto send = [&](ProcessId id) { kill(static_cast<pid_t>(id), number); };
        if (!processes.for_each_member(send) && !last) send(application);
      }
    }
  }
};

SignalForwarding::SignalForwarding(const Child& application) : state_(std::make_unique<State>()) {
  const auto id = static_cast<pid_t>(application.id());
  sem_init(&forwarding_wakeup, 0, 0);
  ending_signal = 0;
  state_->processes.add(application.id());
  state_->thread = start_thread_without_signals([this, id] { state_->forward_until_done(id); });
  forwarding_target = id;
  for (const int number : kForwardedSignals) set_signal_handler(number, true);
  // A signal may have arrived while the application was being started.
  if (const int early = caught_signal.exchange(0)) end_application(early, true);
}

SignalForwarding::~SignalForwarding() {
  for (const int number : kForwardedSignals) set_signal_handler(number, false);
  forwarding_target = 0;
  state_->done = true;
  sem_post(&forwarding_wakeup);
  state_->thread.join();
  sem_destroy(&forwarding_wakeup);
  // A script ends at once, while the program that it started may still be writing a capture.
  if (asked_to_end()) state_->processes.wait_for(kTimeToExitS);
}

bool SignalForwarding::asked_to_end() const { return ending_signal != 0; }

void SignalForwarding::share_interruption() const {
  if (asked_to_end()) caught_signal = ending_signal.load();
}

std::thread start_thread_without_signals(std::function<void()> work) {
  // A new thread inherits the signal mask of the thread that creates it.
  struct SignalsBlocked {
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      // A thread raises these itself. If one is blocked, the kernel ends the process and runs no
      // handler. Tools such as GFXReconstruct guard mapped memory with a handler for SIGSEGV.
      for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT})
        sigdelset(&all, number);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  return std::thread(std::move(work));
}

}  // namespace vkr::os
