// The Vulkan instance, the properties of its physical devices, and the choice among them.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/format/capture.h"
#include "replay/gpu/api.h"

namespace vkr::gpu {

// The properties and capabilities of a physical device.
struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t index = 0;
  int minor = 0;  // The minor version of Vulkan that both the instance and the device support.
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
  std::set<std::string> instance_extensions;  // The extensions that are enabled on the instance.
  std::vector<newer::CooperativeMatrixPropertiesKHR> matrices;
  // These two are from VK_NV_cooperative_matrix2.
  std::vector<newer::CooperativeMatrixFlexibleDimensionsPropertiesNV> flexible_matrices;
  newer::PhysicalDeviceCooperativeMatrix2PropertiesNV matrix_limits;
  // NVIDIA's multiprocessors, AMD's compute units or a CPU's threads. It is 0 if it is not known.
  uint32_t compute_units = 0;

  // Whether the queue family supports graphics.
  bool draws(uint32_t family) const {
    return (families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
  }
  // Whether shaders run on the CPU. Such a device has no watchdog, and its loss harms nothing else.
  bool is_cpu() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
  std::string name() const { return properties.deviceName; }
  // Returns the device's name and its driver, such as "llvmpipe (LLVM 15.0.6, 256 bits), Mesa
  // 22.3.6".
  std::string description() const;
  // Whether the device's name and driver version are those of the capture.
  bool is(const DeviceInfo& captured) const;
  bool can_require_subgroup_size(uint32_t size) const;
};

class Instance {
 public:
  // The instance takes the captured application's name and engine name, because drivers may choose
  // their settings by them. Those of the `wanted` extensions that are available are enabled.
  explicit Instance(const ApplicationInfo& application, std::set<std::string> wanted = {});

  VkInstance handle() const { return handle_.get(); }
  const std::vector<PhysicalDevice>& devices() const { return devices_; }
  // `wanted` is a device index, or a part of the name of a device or its driver; an empty string
  // matches every device. Among the matches, the capture's own device is preferred, then a discrete
  // GPU, then any device that is not a CPU.
  const PhysicalDevice& choose(const std::string& wanted, const DeviceInfo& captured) const;

 private:
  struct Destroy {
    void operator()(VkInstance instance) const { vk.DestroyInstance(instance, nullptr); }
  };
  std::unique_ptr<VkInstance_T, Destroy> handle_;
  std::vector<PhysicalDevice> devices_;
};

}  // namespace vkr::gpu
