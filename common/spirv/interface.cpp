#include "common/spirv/interface.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/spirv/addressed_set.h"
#include "common/spirv/addresses.h"
#include "common/vulkan/descriptor_types.h"

namespace vkr::spirv {
namespace {

VkDescriptorType descriptor_type(const Module& module, Resource::Kind kind,
                                 const Instruction& type) {
  if (kind == Resource::kStorageBuffer) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  if (kind == Resource::kUniformBuffer) return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  if (type.op() == spv::OpTypeSampler) return VK_DESCRIPTOR_TYPE_SAMPLER;
  // glslang declares a samplerBuffer as a sampled image too.
  if (type.op() == spv::OpTypeSampledImage)
    return module.definition(type[2])[3] == spv::DimBuffer
               ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
               : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  if (type.op() != spv::OpTypeImage) return VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR;
  const bool storage = type[7] == 2;
  if (type[3] == spv::DimBuffer)
    return storage ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER
                   : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
  return storage ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
}

class Reader {
 public:
  Reader(const Module& module, const std::string& entry_point, const Specialization& values)
      : module_(module),
        entry_(module.entry_point(entry_point)[2]),
        types_(module, values),
        usage_(find_usage(module, entry_)) {}

  Interface read() {
    out_.version = module_.version();
    out_.follows_device_addresses = usage_.follows_device_addresses;
    if (usage_.follows_device_addresses) {
      flow_ = trace_addresses(module_, types_);
      resources_[{kAddressedSet, 0}] = {.set = kAddressedSet,
                                        .kind = Resource::kStorageBuffer,
                                        .count = 0,
                                        .access = flow_.access,
                                        .element = flow_.element,
                                        .holds_addresses = flow_.through_addresses};
    }
    for (const Instruction& instruction : module_.instructions()) {
      if (instruction.op() == spv::OpFunction) break;
      read_global(instruction);
    }
    for (auto& [place, resource] : resources_) out_.resources.push_back(std::move(resource));
    std::ranges::stable_sort(out_.spec_constants, {}, &SpecConstant::id);
    return std::move(out_);
  }

 private:
  void read_global(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    const bool our_mode =
        (op == spv::OpExecutionMode || op == spv::OpExecutionModeId) && instruction[1] == entry_;
    if (op == spv::OpCapability) {
      out_.capabilities.push_back(instruction[1]);
    } else if (op == spv::OpExtension) {
      out_.extensions.push_back(instruction.string(1));
    } else if (our_mode && instruction[2] == spv::ExecutionModeLocalSize) {
      out_.workgroup_size = {instruction[3], instruction[4], instruction[5]};
    } else if (our_mode && instruction[2] == spv::ExecutionModeLocalSizeId) {
      out_.has_local_size_id = true;
      read_workgroup_size(instruction);
    } else if (our_mode && instruction[2] >= spv::ExecutionModeDenormPreserve &&
               instruction[2] <= spv::ExecutionModeRoundingModeRTZ) {
      out_.float_modes.emplace_back(instruction[2], instruction[3]);
    } else if (op == spv::OpSpecConstantComposite || op == spv::OpConstantComposite) {
      // The WorkgroupSize built-in overrides the execution mode, and comes after it in the module.
      if (module_.decoration(instruction[2], spv::DecorationBuiltIn) == spv::BuiltInWorkgroupSize)
        read_workgroup_size(instruction);
    } else if (op >= spv::OpSpecConstantTrue && op <= spv::OpSpecConstant) {
      read_spec_constant(instruction);
    } else if (op == kTypeCooperativeMatrix) {
      const auto value = [&](size_t word) { return types_.value(instruction[word]).value_or(0); };
      out_.matrices.push_back({types_.scalar(instruction[2]), value(4), value(5), value(6)});
    } else if (op == spv::OpVariable) {
      read_variable(instruction, module_.definition(instruction[1])[3]);
    } else if (op == kUntypedVariable) {
      read_variable(instruction, instruction[4]);
    }
  }

  void read_workgroup_size(const Instruction& ids) {
    const auto x = types_.value(ids[3]);
    const auto y = types_.value(ids[4]);
    const auto z = types_.value(ids[5]);
    out_.workgroup_size.reset();
    if (x && y && z) out_.workgroup_size = {*x, *y, *z};
  }

  void read_spec_constant(const Instruction& constant) {
    const auto id = module_.decoration(constant[2], spv::DecorationSpecId);
    if (!id) return;
    // glslang declares a SpecId twice if it is both a named constant and a workgroup size.
    const auto [known, added] = spec_indices_.emplace(*id, out_.spec_constants.size());
    if (added)
      out_.spec_constants.push_back(
          {*id, "", types_.scalar(constant[1]), types_.value(constant[2]).value_or(0)});
    std::string& name = out_.spec_constants[known->second].name;
    if (name.empty()) name = module_.name(constant[2]);
  }

  void read_variable(const Instruction& variable, uint32_t type) {
    const uint32_t id = variable[2];
    const uint32_t storage = variable[3];
    const bool used = usage_.variables[id].used;
    if (storage == spv::StorageClassPushConstant && used) {
      out_.push_bytes = types_.size_bytes(type);
      out_.pushes_addresses = flow_.sources.contains(id);
      flatten(type, "", 0, 0);
    } else if (storage == spv::StorageClassWorkgroup && used) {
      // Workgroup variables with the Block decoration alias each other, so only the largest counts.
      const bool aliased = module_.decoration(type, spv::DecorationBlock).has_value();
      out_.shared_bytes = aliased ? std::max(out_.shared_bytes, types_.size_bytes(type))
                                  : out_.shared_bytes + types_.size_bytes(type);
    } else if (const auto binding = module_.decoration(id, spv::DecorationBinding)) {
      Resource resource = describe(id, storage, type);
      resource.set = module_.decoration(id, spv::DecorationDescriptorSet).value_or(0);
      resource.binding = *binding;
      if (resource.set == kAddressedSet)
        throw Error::bad_input("{} declares descriptor set {}, which is out of range",
                               module_.source(), resource.set);
      const auto [known, added] = resources_.try_emplace({resource.set, *binding}, resource);
      if (!added) merge(known->second, resource);
    }
  }

  Resource describe(uint32_t id, uint32_t storage, uint32_t type) {
    Resource resource;
    const Instruction outer = module_.definition(type);
    const bool is_array = outer.op() == spv::OpTypeArray || outer.op() == spv::OpTypeRuntimeArray;
    if (is_array) {
      resource.count = types_.value(outer[3]).value_or(0);
      type = outer[2];
    }
    if (storage == spv::StorageClassStorageBuffer ||
        module_.decoration(type, spv::DecorationBufferBlock))
      resource.kind = Resource::kStorageBuffer;
    else if (storage == spv::StorageClassUniform)
      resource.kind = Resource::kUniformBuffer;
    resource.type = descriptor_type(module_, resource.kind, module_.definition(type));
    resource.name = module_.name(id);
    if (resource.name.empty() && module_.definition(type).size() == 3)
      resource.name = module_.name(type, 0);
    if (resource.name.empty()) resource.name = module_.name(type);
    resource.element = types_.scalar(type);
    resource.variables = {id};
    if (!resource.name.empty()) resource.all_names = {resource.name};
    resource.access = usage_.variables[id];
    resource.holds_addresses = flow_.sources.contains(id);
    if (resource.access.used) resource.all_types = {resource.type};
    if (resource.access.escapes) {
      if (!is_writable_descriptor(resource.type) ||
          has_decoration(id, type, spv::DecorationNonWritable))
        resource.access.written = false;
      if (has_decoration(id, type, spv::DecorationNonReadable)) resource.access.read = false;
    }
    resource.declarations = {
        {id, resource.name, resource.type, resource.element, resource.access, is_array}};
    return resource;
  }

  // Whether the variable, or every member of its block, has the decoration.
  bool has_decoration(uint32_t variable, uint32_t block, uint32_t decoration) const {
    if (module_.decoration(variable, decoration)) return true;
    const size_t members = module_.definition(block).from(2).size();
    for (uint32_t member = 0; member < members; ++member)
      if (!module_.decoration(block, decoration, member)) return false;
    return members > 0;
  }

  // Merges two variables of the same binding. The binding takes its name, kind and element type
  // from a variable that is written, or failing that from one that is used.
  static void merge(Resource& known, const Resource& other) {
    const auto rank = [](const Access& access) { return access.written ? 2 : access.used ? 1 : 0; };
    if (rank(other.access) > rank(known.access)) {
      known.name = other.name;
      known.kind = other.kind;
      known.type = other.type;
      known.element = other.element;
    } else if (rank(other.access) == rank(known.access) && other.element != known.element) {
      known.element = Scalar::kUnknown;
    }
    known.count = known.count == 0 || other.count == 0 ? 0 : std::max(known.count, other.count);
    known.access |= other.access;
    known.holds_addresses = known.holds_addresses || other.holds_addresses;
    known.all_types.insert(other.all_types.begin(), other.all_types.end());
    known.all_names.insert(other.all_names.begin(), other.all_names.end());
    known.variables.push_back(other.variables[0]);
    known.declarations.push_back(other.declarations[0]);
  }

  // Lists every scalar within a push-constant type, with its name and offset.
  void flatten(uint32_t id, const std::string& name, uint64_t offset, int depth) {
    constexpr int kMaxDepth = 16;
    if (depth > kMaxDepth || name.size() > 256 || push_budget_ == 0) return;
    --push_budget_;
    const Instruction type = module_.definition(id);
    if (type.op() == spv::OpTypeStruct) {
      for (uint32_t member = 0; member + 2 < type.size() && push_budget_ > 0; ++member) {
        const std::string part = module_.name(id, member);
        const bool named = !part.empty() && (depth == 0 || !name.empty());
        flatten(type[member + 2], named ? name + (depth == 0 ? "" : ".") + part : "",
                offset + module_.decoration(id, spv::DecorationOffset, member).value_or(0),
                depth + 1);
      }
    } else if (type.op() == spv::OpTypeArray || type.op() == spv::OpTypeVector) {
      const bool vector = type.op() == spv::OpTypeVector;
      const uint64_t count = vector ? type[3] : types_.value(type[3]).value_or(0);
      const auto stride = module_.decoration(id, spv::DecorationArrayStride);
      for (uint64_t i = 0; i < std::min<uint64_t>(count, 4096) && push_budget_ > 0; ++i) {
        const std::string step = vector && i < 4 ? strf(".{}", "xyzw"[i]) : strf("[{}]", i);
        flatten(type[2], name.empty() ? "" : name + step,
                offset + i * (stride ? *stride : types_.size_bytes(type[2])), depth + 1);
      }
    } else if (type.op() != spv::OpTypeMatrix) {
      out_.push_constants.push_back({name, offset, types_.scalar(id)});
    }
  }

  const Module& module_;
  uint32_t entry_;
  Types types_;
  Usage usage_;
  AddressFlow flow_;
  Interface out_;
  std::map<std::pair<uint32_t, uint32_t>, Resource> resources_;
  std::map<uint32_t, size_t> spec_indices_;
  // The number of types that flatten() may still visit. It bounds the work on a hostile module.
  size_t push_budget_ = 8192;
};

}  // namespace

bool can_bind(const Resource& resource, VkDescriptorType type) {
  switch (type) {
    case VK_DESCRIPTOR_TYPE_MUTABLE_EXT:
      return true;
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC:
      return resource.kind == Resource::kStorageBuffer;
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC:
    case VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK:
      return resource.kind == Resource::kUniformBuffer;
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
      return resource.type == type || resource.type == VK_DESCRIPTOR_TYPE_SAMPLER ||
             resource.type == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    default:
      return resource.type == type;
  }
}

const Resource* Interface::find(uint32_t set, uint32_t binding) const {
  const auto place = [](const Resource& resource) {
    return std::pair(resource.set, resource.binding);
  };
  const auto found = std::ranges::lower_bound(resources, std::pair(set, binding), {}, place);
  return found != resources.end() && place(*found) == std::pair(set, binding) ? &*found : nullptr;
}

Interface read_interface(const Module& module, const std::string& entry_point,
                         const Specialization& specialization) {
  return Reader(module, entry_point, specialization).read();
}

}  // namespace vkr::spirv
