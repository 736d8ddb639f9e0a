// What a compute shader asks of the application and of the device.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "common/base/scalar.h"
#include "common/spirv/types.h"
#include "common/spirv/usage.h"

namespace vkr::spirv {

// One binding. Several variables may declare it, each with a type of its own.
struct Resource {
  enum Kind { kStorageBuffer, kUniformBuffer, kOther };

  uint32_t set = 0;
  uint32_t binding = 0;
  Kind kind = kOther;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;  // One that the declaration fits.
  std::string name;
  uint64_t count = 1;  // Of descriptors; 0 for an array without a length.
  Access access;
  Scalar element = Scalar::kUnknown;  // Of what is written, or else of what is read.
  std::vector<uint32_t> variables;
  bool holds_addresses = false;  // Device addresses that the shader follows may come from it.
  std::set<VkDescriptorType> all_types;  // Of its variables that are used.
};

// Whether a descriptor of this type can serve the declaration.
bool can_bind(const Resource& resource, VkDescriptorType type);

struct SpecConstant {
  uint32_t id = 0;
  std::string name;
  Scalar type = Scalar::kUnknown;
  uint64_t bits = 0;  // As specialized.
};

// A scalar of the push-constant block, named as in "dims[1].x".
struct PushConstant {
  std::string name;
  uint64_t offset = 0;
  Scalar type = Scalar::kUnknown;
};

// A type of SPV_KHR_cooperative_matrix.
struct MatrixType {
  enum Use { kA, kB, kAccumulator };
  Scalar element = Scalar::kUnknown;
  uint64_t rows = 0;
  uint64_t columns = 0;
  uint64_t use = kA;
};

struct Interface {
  uint32_t version = 0;
  std::vector<uint32_t> capabilities;
  std::vector<std::string> extensions;
  // Float-control execution modes, each with the width in bits that it applies to.
  std::vector<std::pair<uint32_t, uint32_t>> float_modes;
  bool has_local_size_id = false;
  std::vector<MatrixType> matrices;
  std::vector<Resource>
      resources;  // By set and binding. Memory reached by address is one, in kAddressedSet.
  std::vector<SpecConstant> spec_constants;
  std::vector<PushConstant> push_constants;
  uint64_t push_bytes = 0;
  std::optional<std::array<uint64_t, 3>> workgroup_size;
  uint64_t shared_bytes = 0;  // Without padding.
  bool follows_device_addresses = false;
  bool pushes_addresses = false;  // They may come from the push constants.

  const Resource* find(uint32_t set, uint32_t binding) const;
};

Interface read_interface(const Module& module, const std::string& entry_point,
                         const Specialization& specialization);

}  // namespace vkr::spirv
