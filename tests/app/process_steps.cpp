// Steps that repeat other steps, start threads and processes, print, and end the program.
#include <algorithm>
#include <thread>

#include "common/base/text.h"
#include "common/os/files.h"
#include "common/os/process_tree.h"
#include "common/spirv/module.h"
#include "replay/gpu/buffer.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

void repeat(Player& player, const Json& step) {
  for (int i = 0; i < step["count"]; ++i) player.play(step["steps"]);
}

void pause(Player&, const Json& step) {
  std::this_thread::sleep_for(std::chrono::milliseconds(step["ms"].get<int>()));
}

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
  if (step["how"] == "_exit") std::_Exit(0);
  if (step["how"] == "kill") os::kill_process(os::this_process_id());
  std::this_thread::sleep_for(std::chrono::seconds(60));
}

void threads(Player& player, const Json& step) {
  std::deque<Player> players;
  std::vector<std::jthread> running;
  for (int i = 0; i < step["count"]; ++i)
    running.emplace_back([&step, &own = players.emplace_back(player)] { own.play(step["steps"]); });
}

// Plays a script on a second instance and device, while the first ones still exist.
void nested(Player&, const Json& step) { Player(step["script"]).play(step["script"]["steps"]); }

}  // namespace

Steps process_steps() {
  return {{"repeat", repeat}, {"pause", pause},     {"print", print},
          {"leave", leave},   {"threads", threads}, {"nested", nested}};
}

}  // namespace vkr::test
