#include "common/os/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "common/base/error.h"

namespace vkr::os {
namespace {

constexpr int kStopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr int kOnlyPassedOn[] = {SIGUSR1, SIGUSR2};

std::atomic<int> caught = 0;
std::atomic<pid_t> recipient = 0;

void on_signal(int number, siginfo_t* info, void*) {
  const int saved_errno = errno;
  const pid_t application = recipient;
  if (application == 0 && caught.exchange(number) == number) _exit(128 + number);
  // The terminal signals the whole process group, so the application has that one already.
  if (application != 0 && info->si_code != SI_KERNEL) kill(application, number);
  errno = saved_errno;
}

// A signal that is ignored, as under nohup, stays so for us and for what we start.
void handle(int number, bool ours) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action = {};
  if (ours) {
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO;
  }
  sigaction(number, &action, nullptr);
}

}  // namespace

void catch_signals() {
  for (const int number : kStopping) handle(number, true);
}

void restore_signals() {
  for (const int number : kStopping) handle(number, false);
}

int interruption() { return caught; }

void throw_if_interrupted() {
  if (caught != 0) throw Error::could_not("interrupted");
}

SignalsPassedOn::SignalsPassedOn(pid_t application) {
  recipient = application;
  for (const int number : kOnlyPassedOn) handle(number, true);
  // One that came while the application was being started.
  if (const int early = caught.exchange(0)) kill(application, early);
}

SignalsPassedOn::~SignalsPassedOn() {
  for (const int number : kOnlyPassedOn) handle(number, false);
  recipient = 0;
}

}  // namespace vkr::os
