// Steps that only Linux can play.
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "common/base/text.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

// The forked child runs the exit handlers, although it lacks the threads that they belong to.
void fork_and_exit(Player&, const Json&) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) std::exit(0);
  waitpid(child, nullptr, 0);
}

void print_memory_use(Player&, const Json&) {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::puts(strf("resident {}", pages * sysconf(_SC_PAGESIZE)).c_str());
}

// Waits until a file that matches the pattern is not empty.
void wait_for_file(Player& /*player*/, const Json& step) {
  const std::string pattern = step["pattern"];
  const std::string test = "until test -s " + pattern + "; do sleep 0.05; done";
  if (std::system(test.c_str()) != 0) std::exit(1);
}

}  // namespace

Steps system_steps() {
  return {{"fork", fork_and_exit},
          {"print_memory_use", print_memory_use},
          {"wait_for_file", wait_for_file}};
}

}  // namespace vkr::test
