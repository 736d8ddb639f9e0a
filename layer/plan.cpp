#include "layer/plan.h"

#include <algorithm>
#include <tuple>

#include "layer/device.h"

namespace vkr::layer {
namespace {

// Flags that change nothing in a dispatch, or that replay applies.
constexpr uint64_t kKnownPipelineFlags =
    VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT | VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT |
    VK_PIPELINE_CREATE_DERIVATIVE_BIT | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT |
    VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT |
    VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT | VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
    VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR |
    VK_PIPELINE_CREATE_NO_PROTECTED_ACCESS_BIT_EXT | newer::kPipelineCaptureData |
    newer::kPipelineIndirectBindable | newer::kPipeline64BitIndexing;

// A view's place in the application's memory.
struct Placement {
  size_t view = 0;
  std::shared_ptr<Memory> memory;
  Range range;  // In `memory`.
  VkBuffer buffer = VK_NULL_HANDLE;
  uint64_t buffer_start = 0;  // In `memory`.
  uint64_t usage = 0;
  bool writable = false;
};

void refuse_unsupported(const Device& device, const Recording& recording, const Grid& grid) {
  const Pipeline& pipeline = *recording.state.pipeline;
  if (!pipeline.obstacle.empty()) throw Error::could_not("{}", pipeline.obstacle);
  if (const uint64_t flags = pipeline.state.flags & ~kKnownPipelineFlags)
    throw Error::could_not("its pipeline has {}, which is not supported",
                           join(flag_names("VkPipelineCreateFlagBits2", flags), " and "));
  const char* what = nullptr;
  if (!pipeline.layout) what = "a pipeline without a layout";
  if (grid.indirect) what = "vkCmdDispatchIndirect";
  if (recording.state.conditional) what = "conditional rendering";
  if (recording.is_protected()) what = "a protected command buffer";
  if (device.facts.is_group) what = "a group of several devices";
  if (what != nullptr) throw Error::could_not("it uses {}, which is not supported", what);
}

class Planner {
 public:
  Planner(Device& device, const ComputeState& state, Plan& plan)
      : device_(device), state_(state), plan_(plan), capture_(plan.capture) {}

  // A binding that the shader declares and never uses may be stale or missing, and is then left
  // out.
  void add(const spirv::Resource& resource) {
    const std::string where = binding_text(resource.set, resource.binding);
    const LayoutBinding* declared = resource.set < capture_.set_layouts.size()
                                        ? capture_.set_layouts[resource.set].find(resource.binding)
                                        : nullptr;
    const std::shared_ptr<DescriptorSet> set = state_.bound_set(device_, resource.set);
    const LayoutBinding* bound = set ? set->layout().find(resource.binding) : nullptr;
    const bool supported = declared != nullptr && is_buffer_descriptor(declared->type);
    if (!supported || bound == nullptr || bound->type != declared->type) {
      if (!resource.access.used) return;
      if (declared != nullptr && !supported)
        throw Error::could_not("{} is a {}, which is not supported", where,
                               enum_name("VkDescriptorType", declared->type));
      throw Error::could_not("its shader uses {}, and nothing that fits is bound there", where);
    }

    std::vector<BufferDescriptor> descriptors = set->read(resource.binding);
    const bool late = (declared->flags & kLateBindingFlags) != 0;
    if (late && resource.access.used)
      plan_.late_bindings.push_back({set, resource.set, resource.binding, descriptors});
    const bool optional = !resource.access.used || late ||
                          (declared->flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0;
    if (resource.count > 0 && descriptors.size() > resource.count)
      descriptors.resize(resource.count);
    const size_t views_before = capture_.views.size();
    for (uint32_t element = 0; element < descriptors.size(); ++element) {
      descriptors[element].offset +=
          state_.dynamic_offset(resource.set, set->layout(), *bound, element);
      add_view({resource.set, resource.binding, element, declared->type}, descriptors[element],
               resource.access, optional);
    }
    if (!optional && capture_.views.size() == views_before)
      throw Error::could_not("its shader uses {}, which was never written or whose buffer is gone",
                             where);
  }

  // Views that overlap in memory, through whichever buffers, come to share a region.
  void make_regions() {
    std::map<const Memory*, size_t> first_use;
    for (const Placement& placement : placements_)
      first_use.emplace(placement.memory.get(), placement.view);
    std::ranges::sort(placements_, {}, [&](const Placement& placement) {
      return std::tuple(first_use[placement.memory.get()], placement.range.begin, placement.view);
    });
    const Memory* memory = nullptr;
    uint64_t end = 0;
    for (const Placement& placement : placements_) {
      if (placement.memory.get() != memory || placement.range.begin >= end) {
        memory = placement.memory.get();
        end = placement.range.begin;
        start_region(placement);
      }
      const auto index = static_cast<uint32_t>(capture_.regions.size() - 1);
      Region& region = capture_.regions.back();
      const uint64_t start = region.allocation_offset;
      if (placement.range.end > end) {
        plan_.pieces.push_back({placement.buffer,
                                end - placement.buffer_start,
                                index,
                                {end - start, placement.range.end - start}});
        end = placement.range.end;
      }
      region.size_bytes = end - start;
      region.buffer_usage |= placement.usage;
      View& view = capture_.views[placement.view];
      view.region = index;
      view.range = {placement.range.begin - start, placement.range.end - start};
      if (placement.writable) plan_.writable.back().add(view.range);
    }
  }

 private:
  void add_view(View view, const BufferDescriptor& descriptor, const spirv::Access& access,
                bool optional) {
    if (descriptor.written_at == 0) return;
    if (descriptor.buffer == VK_NULL_HANDLE) return capture_.views.push_back(view);
    const std::lock_guard lock(device_.buffer_mutex);
    const std::shared_ptr<Buffer> buffer = device_.buffers.share(descriptor.buffer);
    if (!buffer || buffer->created_at > descriptor.written_at) return;
    const std::shared_ptr<Memory> memory = buffer->memory.lock();
    const uint64_t room = buffer->size_bytes - std::min(descriptor.offset, buffer->size_bytes);
    const uint64_t size_bytes = descriptor.range == VK_WHOLE_SIZE ? room : descriptor.range;
    const char* obstacle = buffer->obstacle;
    if (size_bytes == 0 || size_bytes > room) obstacle = "is smaller than the bound range";
    // No loan can keep the application from unmapping what it imported.
    if (optional && memory && memory->imported)
      obstacle = "is imported and partially bound or updated after binding";
    if (obstacle != nullptr && access.used)
      throw Error::could_not("the buffer at {} {}, which is not supported",
                             binding_text(view.set, view.binding, view.element), obstacle);
    if (obstacle != nullptr || !memory) return;
    if (optional) {
      plan_.loans.push_back(borrow(memory->loan));
      plan_.loans.push_back(borrow(buffer->loan));
    }
    const uint64_t begin = buffer->memory_offset + descriptor.offset;
    placements_.push_back({capture_.views.size(),
                           memory,
                           {begin, begin + size_bytes},
                           descriptor.buffer,
                           buffer->memory_offset,
                           buffer->usage,
                           access.written});
    view.buffer_name = buffer->name;
    capture_.views.push_back(view);
  }

  void start_region(const Placement& placement) {
    const VkPhysicalDeviceMemoryProperties& all = device_.facts.memory;
    const VkMemoryType& type = all.memoryTypes[placement.memory->type];
    capture_.regions.push_back({0, placement.range.begin, placement.memory->type,
                                type.propertyFlags, all.memoryHeaps[type.heapIndex].size,
                                placement.memory->imported});
    plan_.writable.emplace_back();
  }

  Device& device_;
  const ComputeState& state_;
  Plan& plan_;
  Capture& capture_;
  std::vector<Placement> placements_;
};

}  // namespace

uint64_t Plan::size_bytes() const {
  uint64_t total = 0;
  for (const Region& region : capture.regions) total += region.size_bytes;
  return total;
}

Plan plan_capture(Device& device, const Recording& recording, const Grid& grid) {
  refuse_unsupported(device, recording, grid);
  Pipeline& pipeline = *recording.state.pipeline;
  const spirv::Interface& interface = pipeline.interface();
  if (interface.follows_device_addresses)
    throw Error::could_not("its shader follows buffer device addresses, which is not supported");

  Plan plan;
  plan.code = pipeline.code;
  Capture& capture = plan.capture;
  {
    const std::lock_guard lock(pipeline.mutex);
    capture.name = pipeline.name;
  }
  capture.shader = pipeline.code->hash;
  capture.groups = grid.groups;
  capture.base_group = grid.base;
  capture.application = device.facts.application;
  capture.device = device.facts.info;
  capture.pipeline = pipeline.state;
  capture.notes = device.facts.notes;
  capture.notes.insert(capture.notes.end(), pipeline.notes.begin(), pipeline.notes.end());
  for (const auto& layout : pipeline.layout->sets)
    capture.set_layouts.push_back(layout ? SetLayout(*layout) : SetLayout());
  capture.push_constants = recording.state.push_constants;
  capture.push_constants.resize(pipeline.layout->push_bytes);

  Planner planner(device, recording.state, plan);
  for (const spirv::Resource& resource : interface.resources) planner.add(resource);
  planner.make_regions();
  if (plan.size_bytes() > kMaxCaptureBytes)
    throw Error::could_not("it binds {}, and a capture holds at most {}",
                           size_text(plan.size_bytes()), size_text(kMaxCaptureBytes));
  return plan;
}

}  // namespace vkr::layer
