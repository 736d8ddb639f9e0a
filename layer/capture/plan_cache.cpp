#include "layer/capture/plan_cache.h"

#include "common/vulkan/descriptor_types.h"
#include "layer/capture/binding_limits.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

constexpr size_t kMaxCachedPlans = 4096;

void append_to_key(std::string& key, std::initializer_list<uint64_t> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(uint64_t));
}

// Returns false unless the binding is one buffer that cannot change after recording.
bool append_binding(const Device& device, const ComputeState& state,
                    const spirv::Resource& resource, std::string& key) {
  const std::shared_ptr<DescriptorSet> set = state.bound_set(device, resource.set);
  const LayoutBinding* binding = set ? set->layout().find(resource.binding) : nullptr;
  if (binding == nullptr || binding->count != 1 || !is_buffer_descriptor(binding->type) ||
      (binding->flags & kLateBindingFlags) != 0)
    return false;
  const std::vector<Descriptor> written = set->read(resource.binding);
  const Descriptor descriptor = written.empty() ? Descriptor() : written[0];
  const std::shared_ptr<Buffer> buffer =
      device.buffers.share(static_cast<VkBuffer>(descriptor.object));
  if (!buffer || buffer->created_at > descriptor.written_at) return false;
  // Drivers reuse handles, but no two buffers have the same time of creation.
  append_to_key(key,
                {buffer->created_at,
                 descriptor.offset + state.dynamic_offset(resource.set, set->layout(), *binding, 0),
                 descriptor.range});
  return true;
}

// Returns an empty string for a dispatch that is not simple.
std::string plan_key(const Device& device, const Recording& recording, const Grid& grid) {
  const ComputeState& state = recording.state;
  const spirv::Interface* interface = state.pipeline->readable_interface();
  if (interface == nullptr || interface->follows_device_addresses || state.conditional ||
      recording.is_protected() || grid.indirect != VK_NULL_HANDLE)
    return "";
  std::string key;
  key.reserve(512);
  // Each pipeline has its own interface. A plan keeps that alive, so its address is not reused.
  append_to_key(key, {reinterpret_cast<uint64_t>(interface), binding_limits_version(),
                      recording.family(), grid.groups[0], grid.groups[1], grid.groups[2],
                      grid.base[0], grid.base[1], grid.base[2]});
  for (const spirv::Resource& resource : interface->resources)
    if (resource.access.used && !append_binding(device, state, resource, key)) return "";
  const size_t push_bytes = state.pipeline->layout ? state.pipeline->layout->push_bytes : 0;
  key.append(reinterpret_cast<const char*>(state.push_constants.data()),
             std::min(push_bytes, state.push_constants.size()));
  return key;
}

}  // namespace

std::shared_ptr<const CapturePlan> PlanCache::plan(Device& device, const Recording& recording,
                                                   const Grid& grid, const OwnDispatch* replaced,
                                                   bool is_light) {
  std::string key = is_light && replaced == nullptr ? plan_key(device, recording, grid) : "";
  if (!key.empty()) {
    const std::lock_guard lock(mutex_);
    if (const auto known = plans_.find(key); known != plans_.end()) return known->second;
  }
  auto made = std::make_shared<const CapturePlan>(
      plan_capture(device, recording, grid, replaced, is_light));
  // Such a plan has a buffer that is not in the key, and would delay that buffer's destruction.
  if (key.empty() || made->snapshot.retains_resources()) return made;
  const std::lock_guard lock(mutex_);
  if (plans_.size() == kMaxCachedPlans) plans_.clear();
  plans_.emplace(std::move(key), made);
  return made;
}

}  // namespace vkr::layer
