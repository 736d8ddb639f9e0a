#include "tests/app/player.h"

#include <cstdio>

#include "common/base/error.h"
#include "common/os/files.h"
#include "common/os/process.h"
#include "common/os/system.h"

namespace vkr::test {

Player::Player(const Json& script)
    : instance(std::make_shared<gpu::Instance>(
          ApplicationInfo{.name = "player",
                          .api_version = VK_MAKE_API_VERSION(0, 1, script.value("minor", 3U), 0)},
          std::set<std::string>{"VK_KHR_surface", "VK_EXT_headless_surface"})),
      physical(instance->choose("", {})),
      family(script.value("family", 0U)),
      queue_mutexes_(std::min(physical.families.at(family).queueCount, 4U)) {
  static const VkBaseInStructure kStrange{VkStructureType(1999999000)};
  if (script.value("strange", false)) strange = &kStrange;
  gpu::Features features(physical);
  for (const std::string name : script.at("features"))
    if (!features.enable(name)) throw Error::could_not("unsupported: {}", name);
  const std::vector<const char*> extensions = features.extensions();
  has_addresses = features.enabled("VkPhysicalDeviceVulkan12Features.bufferDeviceAddress");
  constexpr VkDeviceQueueCreateFlags kInternallySynchronized = 4;
  if (features.enabled("VK_KHR_internally_synchronized_queues"))
    queue_flags_ = kInternallySynchronized;
  const std::vector<float> priorities(queue_mutexes_.size(), 1);
  const VkDeviceQueueCreateInfo queues{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr,          queue_flags_, family,
      static_cast<uint32_t>(priorities.size()),   priorities.data()};
  VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, features.chain(), 0, 1, &queues};
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  expect_success(gpu::vk.CreateDevice(physical.handle, &info, nullptr, &device), "vkCreateDevice");
  use_queue(0, queue_mutexes_[0]);
}

Player::Player(Player& parent)
    : instance(parent.instance),
      has_addresses(parent.has_addresses),
      physical(parent.physical),
      family(parent.family),
      device(parent.device),
      handles(parent.handles),
      owns_device_(false),
      queue_flags_(parent.queue_flags_) {
  const uint32_t index = parent.children_++ % parent.queue_mutexes_.size();
  use_queue(index, parent.queue_mutexes_[index]);
}

void Player::use_queue(uint32_t index, std::mutex& mutex) {
  if (queue_flags_ == 0) {
    gpu::vk.GetDeviceQueue(device, family, index, &queue);
    queue_mutex = &mutex;
    return;
  }
  const VkDeviceQueueInfo2 info{VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, nullptr, queue_flags_,
                                family, index};
  function<PFN_vkGetDeviceQueue2>("vkGetDeviceQueue2")(device, &info, &queue);
}

Player::~Player() {
  for (; !destroyers.empty(); destroyers.pop_back()) destroyers.back().second();
  if (owns_device_) gpu::vk.DestroyDevice(device, nullptr);
}

PFN_vkVoidFunction Player::address_of(const char* name) const {
  static const auto from_instance =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(os::load_vulkan_entry_point());
  const auto from_device = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
      from_instance(instance->handle(), "vkGetDeviceProcAddr"));
  const bool of_instance = std::strstr(name, "DebugUtils") != nullptr ||
                           std::strstr(name, "Surface") != nullptr ||
                           std::strstr(name, "PhysicalDevice") != nullptr;
  const PFN_vkVoidFunction address =
      of_instance ? from_instance(instance->handle(), name) : from_device(device, name);
  if (address == nullptr) throw Error::could_not("unsupported: {}", name);
  return address;
}

void Player::play(const Json& steps) {
  static const Steps kSteps = [] {
    Steps all = object_steps();
    for (Steps more :
         {command_steps(), descriptor_steps(), image_steps(), process_steps(), system_steps()})
      all.merge(more);
    return all;
  }();
  for (const Json& step : steps) kSteps.at(step.at("op"))(*this, step);
}

}  // namespace vkr::test

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments = vkr::os::own_arguments(argc, argv);
  for (const std::string& file : std::span(arguments).subspan(1)) {
    const vkr::Json script = vkr::Json::parse(vkr::read_file(file));
    vkr::test::Player(script).play(script.at("steps"));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "player: %s\n", error.what());
  return 1;
}
