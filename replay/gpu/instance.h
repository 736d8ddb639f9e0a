#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/format/capture.h"
#include "replay/gpu/api.h"

namespace vkr::gpu {

// What a device offers.
struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t index = 0;
  int minor = 0;  // The x of the Vulkan 1.x that we may use on it.
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceSubgroupProperties subgroups{};
  VkPhysicalDeviceSubgroupSizeControlProperties subgroup_sizes{};
  VkPhysicalDeviceFloatControlsProperties float_controls{};
  VkPhysicalDeviceInlineUniformBlockProperties inline_blocks{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkQueueFamilyProperties> families;
  std::string driver_name;
  std::string driver_info;
  std::set<std::string> extensions;
  std::set<std::string> instance_extensions;  // Those that are enabled.
  std::vector<newer::CooperativeMatrixPropertiesKHR> matrices;

  bool draws(uint32_t family) const {
    return (families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
  }
  std::string name() const { return properties.deviceName; }
  // "llvmpipe (LLVM 15.0.6, 256 bits), Mesa 22.3.6".
  std::string description() const;
  bool is(const DeviceInfo& captured) const;
  bool can_require_subgroup_size(uint32_t size) const;
};

class Instance {
 public:
  // Drivers may tune themselves by the application's name, so replay goes by the same.
  // Of the `wanted` extensions, those that are there get enabled.
  explicit Instance(const ApplicationInfo& application, std::set<std::string> wanted = {});

  VkInstance handle() const { return handle_.get(); }
  const std::vector<PhysicalDevice>& devices() const { return devices_; }
  // `wanted` is an index or a part of a name. If it is empty: the device of the capture if that is
  // here, else the best GPU.
  const PhysicalDevice& choose(const std::string& wanted, const DeviceInfo& captured) const;

 private:
  struct Destroy {
    void operator()(VkInstance instance) const { vk.DestroyInstance(instance, nullptr); }
  };
  std::unique_ptr<VkInstance_T, Destroy> handle_;
  std::vector<PhysicalDevice> devices_;
};

}  // namespace vkr::gpu
