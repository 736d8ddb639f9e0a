// Steps that repeat other steps, start threads and processes, print, and end the program.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "common/base/text.h"
#include "common/os/files.h"
#include "common/spirv/module.h"
#include "replay/gpu/buffer.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

void repeat(Player& player, const Json& step) {
  for (int i = 0; i < step["count"]; ++i) player.play(step["steps"]);
}

void pause(Player&, const Json& step) { usleep(1000 * step["ms"].get<useconds_t>()); }

void print(Player& player, const Json&) {
  for (const auto& [id, memory] : player.memories) {
    const VkMappedMemoryRange all{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory.handle, 0,
                                  VK_WHOLE_SIZE};
    CHECKED(InvalidateMappedMemoryRanges, player.device, 1, &all);
    if (memory.printed) std::printf("result %s %s\n", id.c_str(), short_hash(memory.bytes).c_str());
  }
  std::fflush(stdout);
}

void leave(Player&, const Json& step) {
  if (step["how"] == "exit") std::exit(step.value("code", 0));
  if (step["how"] == "_exit") _exit(0);
  if (step["how"] == "kill") raise(SIGKILL);
  sleep(60);
}

void threads(Player& player, const Json& step) {
  std::deque<Player> players;
  std::vector<std::jthread> running;
  for (int i = 0; i < step["count"]; ++i)
    running.emplace_back([&step, &own = players.emplace_back(player)] { own.play(step["steps"]); });
}

// Plays a script on a second instance and device, while the first ones still exist.
void nested(Player&, const Json& step) { Player(step["script"]).play(step["script"]["steps"]); }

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

Steps process_steps() {
  return {{"repeat", repeat},
          {"pause", pause},
          {"print", print},
          {"leave", leave},
          {"threads", threads},
          {"nested", nested},
          {"fork", fork_and_exit},
          {"print_memory_use", print_memory_use},
          {"wait_for_file", wait_for_file}};
}

}  // namespace vkr::test
