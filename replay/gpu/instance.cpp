#include "replay/gpu/instance.h"

#include <algorithm>
#include <thread>
#include <tuple>

#include "common/base/error.h"
#include "common/vulkan/tables.h"

namespace vkr::gpu {
namespace {

PhysicalDevice inspect(VkPhysicalDevice handle, uint32_t index, int instance_minor) {
  PhysicalDevice device{handle, index};
  vk.GetPhysicalDeviceProperties(handle, &device.properties);
  vk.GetPhysicalDeviceMemoryProperties(handle, &device.memory);
  device.minor = std::min<int>(instance_minor, VK_API_VERSION_MINOR(device.properties.apiVersion));
  device.families = enumerate<VkQueueFamilyProperties>(
      [&](auto... out) { vk.GetPhysicalDeviceQueueFamilyProperties(handle, out...); });
  for (const VkExtensionProperties& extension : enumerate<VkExtensionProperties>(
           [&](auto... out) { vk.EnumerateDeviceExtensionProperties(handle, nullptr, out...); }))
    device.extensions.insert(extension.extensionName);
  if (device.minor < 1) return device;

  const auto query = [&](auto& part, auto type, int core_minor, const char* extension) {
    if (device.minor < core_minor && !device.extensions.contains(extension)) return;
    part.sType = type;
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &part};
    vk.GetPhysicalDeviceProperties2(handle, &all);
  };
  VkPhysicalDeviceDriverProperties driver{};
  query(driver, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES, 2, "VK_KHR_driver_properties");
  query(device.subgroups, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, 1, "");
  query(device.subgroup_sizes, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
        3, "VK_EXT_subgroup_size_control");
  query(device.inline_blocks, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_INLINE_UNIFORM_BLOCK_PROPERTIES, 3,
        "VK_EXT_inline_uniform_block");
  query(device.float_controls, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES, 2,
        "VK_KHR_shader_float_controls");
  if (device.extensions.contains("VK_KHR_cooperative_matrix") &&
      vk.GetPhysicalDeviceCooperativeMatrixPropertiesKHR != nullptr)
    device.matrices = enumerate<newer::CooperativeMatrixPropertiesKHR>(
        [&](auto... out) { vk.GetPhysicalDeviceCooperativeMatrixPropertiesKHR(handle, out...); });
  constexpr int kNeverCore = 99;
  constexpr const char* kMatrices2 = "VK_NV_cooperative_matrix2";
  query(device.matrix_limits, newer::PhysicalDeviceCooperativeMatrix2PropertiesNV::kType,
        kNeverCore, kMatrices2);
  if (const auto list = vk.GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV;
      list != nullptr && device.extensions.contains(kMatrices2))
    device.flexible_matrices = enumerate<newer::CooperativeMatrixFlexibleDimensionsPropertiesNV>(
        [&](auto... out) { list(handle, out...); });
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{};
  query(nvidia, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV, kNeverCore,
        "VK_NV_shader_sm_builtins");
  VkPhysicalDeviceShaderCoreProperties2AMD amd{};
  query(amd, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD, kNeverCore,
        "VK_AMD_shader_core_properties2");
  device.compute_units = device.is_cpu() ? std::thread::hardware_concurrency()
                                         : nvidia.shaderSMCount + amd.activeComputeUnitCount;
  device.driver_name = driver.driverName;
  device.driver_info = driver.driverInfo;
  return device;
}

}  // namespace

std::string PhysicalDevice::description() const {
  return driver_info.empty() ? name() : strf("{}, {}", name(), driver_info);
}

bool PhysicalDevice::is(const DeviceInfo& captured) const {
  return name() == captured.name && properties.driverVersion == captured.driver_version &&
         (captured.driver_info.empty() || driver_info == captured.driver_info);
}

bool PhysicalDevice::can_require_subgroup_size(uint32_t size) const {
  return (subgroup_sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
         size >= subgroup_sizes.minSubgroupSize && size <= subgroup_sizes.maxSubgroupSize;
}

Instance::Instance(const ApplicationInfo& application, std::set<std::string> wanted) {
  load_global_functions();
  const int minor = std::max<int>(3, VK_API_VERSION_MINOR(application.api_version));
  VkApplicationInfo application_info{VK_STRUCTURE_TYPE_APPLICATION_INFO};
  application_info.pApplicationName = application.name.c_str();
  application_info.pEngineName = application.engine.c_str();
  application_info.apiVersion = VK_MAKE_API_VERSION(0, 1, minor, 0);
  VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  info.pApplicationInfo = &application_info;
  wanted.insert(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  std::vector<const char*> extensions;
  for (const VkExtensionProperties& offered : enumerate<VkExtensionProperties>(
           [](auto... out) { vk.EnumerateInstanceExtensionProperties(nullptr, out...); }))
    if (const auto found = wanted.find(offered.extensionName); found != wanted.end())
      extensions.push_back(found->c_str());
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  VkInstance handle = VK_NULL_HANDLE;
  const VkResult result = vk.CreateInstance(&info, nullptr, &handle);
  if (result != VK_SUCCESS)
    throw Error::could_not(
        "no Vulkan driver could be started (vkCreateInstance returned {}); "
        "`vkreplay doctor` may tell why",
        enum_name("VkResult", result));
  load_instance_functions(handle);
  handle_.reset(handle);
  for (VkPhysicalDevice device : enumerate<VkPhysicalDevice>(
           [&](auto... out) { vk.EnumeratePhysicalDevices(handle, out...); }))
    devices_.emplace_back(inspect(device, devices_.size(), minor)).instance_extensions = {
        extensions.begin(), extensions.end()};
}

const PhysicalDevice& Instance::choose(const std::string& wanted,
                                       const DeviceInfo& captured) const {
  if (devices_.empty())
    throw Error::could_not("the Vulkan drivers found no device; `vkreplay doctor` may tell why");
  const auto index = parse_unsigned(wanted);
  const bool by_index = index && *index < devices_.size();
  std::vector<const PhysicalDevice*> matching;
  std::vector<std::string> all;
  for (const PhysicalDevice& device : devices_) {
    all.push_back(strf("{} ({})", device.index, device.description()));
    // A number such as "4090" may be a part of a name. One of up to two digits is only an index,
    // because it would match too many names.
    const bool name_matches =
        (!index || wanted.size() > 2) &&
        lower_case(device.name() + " " + device.driver_name).find(lower_case(wanted)) !=
            std::string::npos;
    if (by_index ? device.index == *index : name_matches) matching.push_back(&device);
  }
  if (matching.empty())
    throw Error::bad_input("--device {} matches none of: {}", wanted, join(all, ", "));
  return **std::ranges::max_element(matching, {}, [&](const PhysicalDevice* device) {
    const VkPhysicalDeviceType type = device->properties.deviceType;
    return std::tuple(device->is(captured), device->name() == captured.name,
                      type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                      type != VK_PHYSICAL_DEVICE_TYPE_CPU);
  });
}

}  // namespace vkr::gpu
