// The properties of an instance and of a device that are fixed when they are created.
#pragma once

#include "common/format/capture.h"
#include "common/vulkan/timestamps.h"
#include "layer/base/functions.h"

namespace vkr::layer {

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr next_proc_addr = nullptr;
  InstanceFunctions next;
  ApplicationInfo application;
  bool has_properties2 = false;  // The layer may call vkGetPhysicalDeviceProperties2.
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;  // Under Watch::validates.
};

struct QueueFamily {
  Clock clock;
  bool graphics = false;
};

struct DeviceFacts {
  ApplicationInfo application;
  DeviceInfo info;
  VkPhysicalDeviceMemoryProperties memory{};
  Groups max_groups{};
  std::vector<QueueFamily> families;
  std::vector<std::string> notes;  // Added to every capture from this device.
  bool is_group = false;           // It was created from more than one physical device.
  bool has_addresses = false;
  bool has_separate_depth_layouts = false;
  bool has_imageless_framebuffers = false;
  VkPhysicalDeviceDescriptorBufferPropertiesEXT descriptor_buffers{};

  // Whether the application enabled a feature of that name, in any feature struct.
  bool has_feature(std::string_view member) const;
};

ApplicationInfo describe_application(const VkInstanceCreateInfo& info);
DeviceFacts describe_device(const Instance& instance, VkPhysicalDevice physical,
                            const VkDeviceCreateInfo& info);

}  // namespace vkr::layer
