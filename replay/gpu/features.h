// The features and extensions to create a device with, selected by name.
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

  // `name` is an extension, a version such as "VK_VERSION_1_2", or a feature written as
  // "Struct.member". A feature may be named through any struct that has that member. enable() also
  // enables whatever `name` depends on, and returns false if the device does not support it.
  bool enable(const std::string& name);
  bool enabled(const std::string& name) const;

  bool same_as(const Features& other) const {
    return &device_ == &other.device_ && features_ == other.features_ &&
           extensions_ == other.extensions_;
  }

  // The pNext chain and the extension names for VkDeviceCreateInfo. Both point into this object.
  const void* chain();
  std::vector<const char*> extensions() const;
  // The features that are enabled, each as "Struct.member".
  const std::set<std::string>& names() const { return features_; }
  // The same as the indices of members, by the struct through which they are enabled.
  std::vector<std::pair<const FeatureStruct*, std::vector<size_t>>> by_struct() const;

 private:
  // The memory of one feature struct: a word each for sType and pNext, and then the VkBool32
  // members.
  struct Storage {
    explicit Storage(const FeatureStruct& table);
    VkBool32* members() { return reinterpret_cast<VkBool32*>(&words[2]); }
    std::vector<uint64_t> words;
  };
  struct MemberLocation {
    const FeatureStruct* table;
    size_t member;
  };

  bool is_core(const FeatureStruct& table) const;
  bool enable_extension(const std::string& name);
  bool enable_feature(const std::string& canonical);

  const PhysicalDevice& device_;
  std::map<std::string, MemberLocation> supported_;  // The keys are canonical feature names.
  std::set<std::string> features_;
  std::set<std::string> extensions_;
  std::map<const FeatureStruct*, Storage> structs_;
};

}  // namespace vkr::gpu
