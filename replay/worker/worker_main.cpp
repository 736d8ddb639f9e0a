#include "replay/worker/worker_main.h"

#include <cstdio>
#include <cstdlib>

#include "replay/process/progress.h"
#include "replay/worker/protocol/serve.h"
#include "replay/worker/replay_device.h"

namespace vkr {

void become_worker_if_asked(std::span<const std::string> arguments) {
  if (!process::is_worker_command(arguments)) return;
  ExitStatus status = kFine;
  try {
    const DeviceReuse reuse;
    process::serve_requests(arguments);
  } catch (const Error& error) {
    process::print_message(error.what());
    status = error.status();
  }
  // The exit handlers of drivers and layers have nothing left to do, and some are slow.
  std::fflush(nullptr);
  std::_Exit(status);
}

}  // namespace vkr
