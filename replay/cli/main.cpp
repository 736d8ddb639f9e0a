#include "common/os/signals.h"
#include "replay/cli/program.h"

int main(int argc, char** argv) {
  vkr::os::catch_signals();
  const int status = vkr::cli::run_program(argc, argv);
  vkr::os::exit_if_interrupted();
  return status;
}
