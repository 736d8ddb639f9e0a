#include "common/os/signals.h"
#include "replay/front/cli/program.h"
#include "replay/worker/worker_main.h"

int main(int argc, char** argv) {
  vkr::become_worker_if_asked({argv, argv + argc});
  vkr::os::catch_signals();
  const int status = vkr::cli::run_program(argc, argv);
  vkr::os::exit_if_interrupted();
  return status;
}
