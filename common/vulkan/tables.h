// What vk.xml says, for Vulkan newer than the headers that we build with.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/scalar.h"
#include "common/vulkan/generated/vulkan_structs.h"

namespace vkr {

// A struct of VkBool32 members that extends VkPhysicalDeviceFeatures2.
struct FeatureStruct {
  const char* name;
  uint32_t structure_type;
  int core_minor;          // The x of the Vulkan 1.x that has it, or -1.
  const char* extensions;  // Those that bring it, space-separated.
  const char* members;     // In order, space-separated.
};

struct Extension {
  const char* name;
  bool of_device;
  int core_minor;     // The x of the Vulkan 1.x that it was promoted to, or -1.
  const char* needs;  // Alternatives, space-separated; each is names joined by '+'.
};

// One of the ways in which a device may allow a SPIR-V capability or extension.
struct SpirvRule {
  enum Kind { kFeature, kProperty, kExtension };
  const char* name;
  Kind kind;
  const char* what;  // "Struct.member", "member=VALUE", or an extension or VK_VERSION_1_x.
};

struct Format {
  struct Plane {
    uint32_t format;  // The one of its own that a plane has; 0 for none.
    uint32_t width_divisor;
    uint32_t height_divisor;
  };
  uint32_t value;
  uint32_t block_bytes;
  uint32_t block_extent[3];
  Scalar component;  // kUnknown if they differ, or are packed or compressed.
  uint32_t depth_bits;
  Plane planes[3];
};

// Null if it is unknown.
const Format* find_format(uint32_t format);
std::span<const FeatureStruct> feature_structs();
const FeatureStruct* find_feature_struct(std::string_view name);
const Extension* find_extension(std::string_view name);
// All the names that a capability has had; the first is the current one.
std::vector<std::string> capability_names(uint32_t capability);
std::vector<SpirvRule> spirv_rules(std::string_view name);

// `group` is a type's name in vk.xml. A value with no name is written as a number.
std::string enum_name(std::string_view group, int64_t value);
std::optional<int64_t> enum_value(std::string_view group, std::string_view name);
std::vector<std::string> flag_names(std::string_view group, uint64_t flags);

// "1.3.239".
std::string version_text(uint32_t version);

namespace newer {
// Bits of VkPipelineCreateFlags2.
constexpr uint64_t kPipelineCaptureData = 1ULL << 31;
constexpr uint64_t kPipelineIndirectBindable = 1ULL << 38;
constexpr uint64_t kPipeline64BitIndexing = 1ULL << 43;
}  // namespace newer

// Calls `visit(structure_type, pointer)` for each struct of a pNext chain.
template <typename Visit>
void for_each_in_chain(const void* chain, Visit visit) {
  // A newer sType is outside the range of the headers' enum, so it is read as a number.
  struct Header {
    uint32_t type;
    const void* next;
  } header{};
  for (; chain != nullptr; chain = header.next) {
    __builtin_memcpy(&header, chain, sizeof header);
    visit(header.type, chain);
  }
}

template <typename T>
const T* find_in_chain(const void* chain, uint32_t structure_type) {
  const void* found = nullptr;
  for_each_in_chain(chain, [&](uint32_t type, const void* item) {
    if (type == structure_type && found == nullptr) found = item;
  });
  return static_cast<const T*>(found);
}

}  // namespace vkr
