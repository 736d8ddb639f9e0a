#include "common/os/signals.h"
#include "replay/front/cli/program.h"
#include "replay/worker/worker_main.h"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments = vkr::os::own_arguments(argc, argv);
  vkr::become_worker_if_asked(arguments);
  vkr::os::catch_signals();
  const int status = vkr::cli::run_program(arguments);
  vkr::os::exit_if_interrupted();
  return status;
}
