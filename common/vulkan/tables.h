// Tables that are generated from vk.xml. They describe a newer Vulkan than the headers that
// vkreplay is built with.
#pragma once

#include <cstdint>
#include <cstring>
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
  // The minor version of the Vulkan 1.x that has the struct in core, or -1.
  int core_minor;
  // The extensions that provide the struct, separated by spaces.
  const char* extensions;
  // The names of its members in order, separated by spaces.
  const char* members;
};

struct Extension {
  const char* name;
  // True for a device extension, and false for an instance extension.
  bool of_device;
  // The minor version of the Vulkan 1.x that the extension was promoted to, or -1.
  int core_minor;
  // Its dependencies, as alternatives that are separated by spaces. Each alternative is a list of
  // names that are joined by '+'.
  const char* needs;
};

// One of the ways in which a device may allow a SPIR-V capability or extension.
struct SpirvRule {
  enum Kind { kFeature, kProperty, kExtension };
  // The name of the SPIR-V capability or extension.
  const char* name;
  Kind kind;
  // The requirement: "Struct.member" for a feature, "member=VALUE" for a property, and otherwise
  // the name of an extension or VK_VERSION_1_x.
  const char* what;
};

struct Format {
  struct Plane {
    // The single-plane format that is compatible with this plane, or 0 if there is no such plane.
    uint32_t format;
    uint32_t width_divisor;
    uint32_t height_divisor;
  };
  uint32_t value;
  uint32_t block_bytes;
  uint32_t block_extent[3];
  // The type of each component. It is kUnknown if the components differ, or are packed or
  // compressed.
  Scalar component;
  uint32_t depth_bits;
  Plane planes[3];
};

// These find_ functions return null for what the tables do not have.
const Format* find_format(uint32_t format);
std::span<const FeatureStruct> feature_structs();
const FeatureStruct* find_feature_struct(std::string_view name);
const Extension* find_extension(std::string_view name);
// Returns every name that a SPIR-V capability has had, with the current one first.
std::vector<std::string> capability_names(uint32_t capability);
std::vector<SpirvRule> spirv_rules(std::string_view name);

// `group` is the name of an enum or flag-bits type in vk.xml. A value that has no name is written
// as a number.
std::string enum_name(std::string_view group, int64_t value);
std::optional<int64_t> enum_value(std::string_view group, std::string_view name);
std::vector<std::string> flag_names(std::string_view group, uint64_t flags);

// Formats a Vulkan version, such as "1.3.239".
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
  // A newer sType is outside the range of the headers' VkStructureType, so it is read as an
  // integer.
  struct Header {
    uint32_t type;
    const void* next;
  } header{};
  for (; chain != nullptr; chain = header.next) {
    std::memcpy(&header, chain, sizeof header);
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
