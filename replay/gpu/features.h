// Features and extensions to create a device with, by name.
#pragma once

#include <map>
#include <set>
#include <string>

#include "common/vulkan/tables.h"
#include "replay/gpu/instance.h"

namespace vkr::gpu {

class Features {
 public:
  explicit Features(const PhysicalDevice& device);

  // `name` is "Struct.member" under any struct that has had the member, an extension, or
  // VK_VERSION_1_x. enable() brings along what that needs, and is false if the device lacks it.
  bool enable(const std::string& name);
  bool enabled(const std::string& name) const;

  bool same_as(const Features& other) const {
    return &device_ == &other.device_ && features_ == other.features_ &&
           extensions_ == other.extensions_;
  }

  // For VkDeviceCreateInfo. Both point into this object.
  const void* chain();
  std::vector<const char*> extensions() const;

 private:
  // A feature struct: sType and pNext, then the members.
  struct Storage {
    explicit Storage(const FeatureStruct& table);
    VkBool32* members() { return reinterpret_cast<VkBool32*>(&words[2]); }
    std::vector<uint64_t> words;
  };
  struct Place {
    const FeatureStruct* table;
    size_t member;
  };

  bool is_core(const FeatureStruct& table) const;
  bool enable_extension(const std::string& name);
  bool enable_feature(const std::string& canonical);

  const PhysicalDevice& device_;
  std::map<std::string, Place> supported_;  // By canonical name.
  std::set<std::string> features_;
  std::set<std::string> extensions_;
  std::map<const FeatureStruct*, Storage> structs_;
};

}  // namespace vkr::gpu
