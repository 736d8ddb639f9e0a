#include "layer/state/device_facts.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/process.h"
#include "common/vulkan/driver_variables.h"
#include "common/vulkan/unknown_extensions.h"

namespace vkr::layer {
namespace {

void add_features(const FeatureStruct& table, const VkBool32* values, DeviceInfo& info) {
  for (const std::string& member : split(table.members, " "))
    if (*values++ != VK_FALSE) info.features.insert(strf("{}.{}", table.name, member));
}

void read_device_chain(const VkDeviceCreateInfo& info, DeviceFacts& facts) {
  if (info.pEnabledFeatures != nullptr)
    add_features(feature_structs()[0], &info.pEnabledFeatures->robustBufferAccess, facts.info);
  for_each_in_chain(info.pNext, [&](uint32_t type, const void* item) {
    const auto tables = feature_structs();
    const auto table = std::ranges::find(tables, type, &FeatureStruct::structure_type);
    if (table != tables.end()) {
      const auto* header = static_cast<const VkBaseInStructure*>(item);
      add_features(*table, reinterpret_cast<const VkBool32*>(header + 1), facts.info);
    } else if (type == VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO) {
      facts.is_group =
          static_cast<const VkDeviceGroupDeviceCreateInfo*>(item)->physicalDeviceCount > 1;
    } else if (type != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO &&
               type != VK_STRUCTURE_TYPE_DEVICE_PRIVATE_DATA_CREATE_INFO) {
      facts.notes.push_back(strf(
          "the device was created with a pNext struct (sType {}) that replay leaves out", type));
    }
  });
}

}  // namespace

bool DeviceFacts::has_feature(std::string_view member) const {
  return std::ranges::any_of(info.features, [&](const std::string& feature) {
    return feature.substr(feature.find('.') + 1) == member;
  });
}

ApplicationInfo describe_application(const VkInstanceCreateInfo& info) {
  ApplicationInfo application;
  application.program = os::this_program_name();
  if (const VkApplicationInfo* given = info.pApplicationInfo) {
    if (given->pApplicationName != nullptr) application.name = given->pApplicationName;
    if (given->pEngineName != nullptr) application.engine = given->pEngineName;
    if (given->apiVersion != 0) application.api_version = given->apiVersion;
  }
  for (const char* name : kDriverVariables)
    if (const auto value = os::find_variable(name)) application.environment[name] = *value;
  return application;
}

DeviceFacts describe_device(const Instance& instance, VkPhysicalDevice physical,
                            const VkDeviceCreateInfo& info) {
  DeviceFacts facts;
  facts.application = instance.application;
  instance.next.GetPhysicalDeviceMemoryProperties(physical, &facts.memory);

  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  const VkPhysicalDeviceProperties& properties = all.properties;
  instance.next.GetPhysicalDeviceProperties(physical, &all.properties);
  if (instance.has_properties2 && properties.apiVersion >= VK_API_VERSION_1_2)
    instance.next.GetPhysicalDeviceProperties2(physical, &all);
  for (const char* name : std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount))
    if (name == std::string_view(VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME) &&
        instance.has_properties2) {
      facts.descriptor_buffers.sType =
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT;
      all.pNext = &facts.descriptor_buffers;
      instance.next.GetPhysicalDeviceProperties2(physical, &all);
    }
  facts.info = {properties.deviceName,   properties.vendorID, properties.deviceID,
                properties.apiVersion,   driver.driverName,   driver.driverInfo,
                properties.driverVersion};
  if (std::min(instance.application.api_version, properties.apiVersion) >= VK_API_VERSION_1_1) {
    VkPhysicalDeviceSubgroupProperties subgroups{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
    instance.next.GetPhysicalDeviceProperties2(physical, &head);
    facts.info.subgroup_size = subgroups.subgroupSize;
  }
  std::ranges::copy(properties.limits.maxComputeWorkGroupCount, facts.max_groups.begin());
  uint32_t count = 0;
  instance.next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  instance.next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
  for (const VkQueueFamilyProperties& family : families)
    facts.families.push_back({{family.timestampValidBits, properties.limits.timestampPeriod},
                              (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0});
  facts.info.extensions.assign(info.ppEnabledExtensionNames,
                               info.ppEnabledExtensionNames + info.enabledExtensionCount);
  facts.notes = unknown_extension_notes(facts.info.extensions);
  read_device_chain(info, facts);
  // The older VK_EXT_buffer_device_address has its own function to get an address, and is not
  // supported.
  facts.has_addresses = facts.has_feature("bufferDeviceAddress") &&
                        !facts.info.features.contains(
                            "VkPhysicalDeviceBufferDeviceAddressFeaturesEXT.bufferDeviceAddress");
  facts.has_separate_depth_layouts = facts.has_feature("separateDepthStencilLayouts");
  facts.has_imageless_framebuffers = facts.has_feature("imagelessFramebuffer");
  return facts;
}

}  // namespace vkr::layer
