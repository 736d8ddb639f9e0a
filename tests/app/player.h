// A Vulkan application that does what a JSON script says, so that test cases are data.
// tests/e2e/scenario.py writes the scripts.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "common/json/json.h"
#include "replay/gpu/features.h"

// Looks a function up as applications do, at the device, and calls it.
#define CALL(name, ...) player.function<PFN_vk##name>("vk" #name)(__VA_ARGS__)
#define CHECKED(name, ...) expect_success(CALL(name, __VA_ARGS__), "vk" #name)

namespace vkr::test {

struct Memory {
  VkDeviceMemory handle = VK_NULL_HANDLE;
  std::span<uint8_t> bytes;
  bool printed = true;
};

class Player {
 public:
  explicit Player(const Json& script);
  // Makes a player for another thread. It knows the objects that exist so far, and uses the next
  // queue.
  explicit Player(Player& parent);
  ~Player();

  void play(const Json& steps);

  template <typename Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

  template <typename Handle>
  Handle get(const Json& id) const {
    return reinterpret_cast<Handle>(handles.at(id));
  }

  // Keeps the object under its id, until a "destroy" step or the end.
  template <typename Handle, typename Info, typename Create, typename Destroy>
  Handle make(const std::string& id, const Info& info, Create create, Destroy destroy) {
    Handle handle = VK_NULL_HANDLE;
    expect_success(create(device, &info, nullptr, &handle), id.c_str());
    keep(id, handle, destroy);
    return handle;
  }

  template <typename Handle, typename Destroy>
  void keep(const std::string& id, Handle handle, Destroy destroy) {
    handles[id] = handle;
    destroyers.emplace_back(id, [this, handle, destroy] { destroy(device, handle, nullptr); });
  }

  std::shared_ptr<gpu::Instance> instance;
  bool has_addresses = false;
  const gpu::PhysicalDevice& physical;
  uint32_t family;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  std::mutex* queue_mutex = nullptr;  // Null if the queue is internally synchronized.
  // A struct that no layer knows, to put in the pNext chain of new objects. It may be null.
  const void* strange = nullptr;
  std::map<std::string, void*> handles;
  std::map<std::string, Memory> memories;
  std::vector<std::pair<std::string, std::function<void()>>> destroyers;

 private:
  PFN_vkVoidFunction address_of(const char* name) const;
  void use_queue(uint32_t index, std::mutex& mutex);

  bool owns_device_ = true;
  VkDeviceQueueCreateFlags queue_flags_ = 0;
  std::deque<std::mutex> queue_mutexes_;
  uint32_t children_ = 0;
};

#define MAKE(Type, id, info)                                                             \
  player.make<Vk##Type>(id, info, player.function<PFN_vkCreate##Type>("vkCreate" #Type), \
                        player.function<PFN_vkDestroy##Type>("vkDestroy" #Type))

using Steps = std::map<std::string, void (*)(Player&, const Json&)>;
Steps object_steps();
Steps command_steps();
Steps descriptor_steps();
Steps image_steps();
Steps process_steps();
Steps system_steps();
// `place` is [buffer, offset].
uint64_t device_address(const Player& player, const Json& place);

}  // namespace vkr::test
