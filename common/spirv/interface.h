// Reflection of a compute shader: the bindings, constants and capabilities that it needs from the
// application and the device.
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

// One variable that declares a binding.
struct Declaration {
  uint32_t variable = 0;
  std::string name;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  Scalar element = Scalar::kUnknown;
  Access access;
  bool is_array = false;
};

// One descriptor binding. Several variables may declare the same binding, each with its own type.
struct Resource {
  enum Kind { kStorageBuffer, kUniformBuffer, kOther };

  uint32_t set = 0;
  uint32_t binding = 0;
  Kind kind = kOther;
  // One descriptor type that fits the declaration. can_bind() knows the others.
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  std::string name;
  // The number of descriptors, or 0 for an array without a length.
  uint64_t count = 1;
  Access access;
  // The scalar type that the shader writes, or the type that it reads if it writes nothing.
  Scalar element = Scalar::kUnknown;
  // The ids of the variables that declare the binding.
  std::vector<uint32_t> variables;
  // True if the shader may load device addresses from this binding and access memory through them.
  bool holds_addresses = false;
  // The descriptor types of all the binding's variables that are used.
  std::set<VkDescriptorType> all_types;
  // What each of `variables` declares. The members above sum these up.
  std::vector<Declaration> declarations;
  // The names of all the binding's variables. An option may use any of them.
  std::set<std::string> all_names;
};

// Whether a descriptor of this type can be bound to the declaration.
bool can_bind(const Resource& resource, VkDescriptorType type);

struct SpecConstant {
  uint32_t id = 0;
  std::string name;
  Scalar type = Scalar::kUnknown;
  // The constant's value after specialization.
  uint64_t bits = 0;
};

// One scalar of the push-constant block, with a name such as "dims[1].x".
struct PushConstant {
  std::string name;
  uint64_t offset = 0;
  Scalar type = Scalar::kUnknown;
};

// A matrix type of SPV_KHR_cooperative_matrix.
struct MatrixType {
  enum Use { kA, kB, kAccumulator };
  Scalar element = Scalar::kUnknown;
  uint64_t rows = 0;
  uint64_t columns = 0;
  uint64_t use = kA;
};

struct Interface {
  // The SPIR-V version, encoded as in the module's header.
  uint32_t version = 0;
  std::vector<uint32_t> capabilities;
  std::vector<std::string> extensions;
  // The float-control execution modes, each with the width in bits that it applies to.
  std::vector<std::pair<uint32_t, uint32_t>> float_modes;
  // True if the shader uses the LocalSizeId execution mode.
  bool has_local_size_id = false;
  std::vector<MatrixType> matrices;
  // The bindings, sorted by set and binding. All memory that is reached through device addresses is
  // one more resource, in kAddressedSet.
  std::vector<Resource> resources;
  std::vector<SpecConstant> spec_constants;
  std::vector<PushConstant> push_constants;
  // The size of the push-constant block, or 0 if the entry point does not use one.
  uint64_t push_bytes = 0;
  // This is empty if the size could not be evaluated.
  std::optional<std::array<uint64_t, 3>> workgroup_size;
  // The size of the Workgroup variables that are used, without padding.
  uint64_t shared_bytes = 0;
  // True if the shader accesses memory through buffer device addresses.
  bool follows_device_addresses = false;
  // True if such addresses may come from the push constants.
  bool pushes_addresses = false;

  const Resource* find(uint32_t set, uint32_t binding) const;
};

Interface read_interface(const Module& module, const std::string& entry_point,
                         const Specialization& specialization);

}  // namespace vkr::spirv
