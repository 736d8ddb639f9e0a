#include "layer/capture/plan.h"

#include <algorithm>
#include <tuple>

#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// Pipeline flags that either do not affect a dispatch, or that replay applies too.
constexpr uint64_t kKnownPipelineFlags =
    VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT | VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT |
    VK_PIPELINE_CREATE_DERIVATIVE_BIT | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT |
    VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT |
    VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT | VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
    VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR |
    VK_PIPELINE_CREATE_NO_PROTECTED_ACCESS_BIT_EXT | VK_PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT |
    newer::kPipelineCaptureData | newer::kPipelineIndirectBindable | newer::kPipeline64BitIndexing;

void refuse_unsupported(const Device& device, const Recording& recording) {
  const Pipeline& pipeline = *recording.state.pipeline;
  if (!pipeline.unsupported_reason.empty())
    throw Error::could_not("{}", pipeline.unsupported_reason);
  if (const uint64_t flags = pipeline.state.flags & ~kKnownPipelineFlags)
    throw Error::could_not("its pipeline has {}, which is not supported",
                           join(flag_names("VkPipelineCreateFlagBits2", flags), " and "));
  const char* what = nullptr;
  if (!pipeline.layout) what = "a pipeline without a layout";

  if (recording.state.conditional) what = "conditional rendering";
  if (recording.is_protected()) what = "a protected command buffer";
  if (device.facts.is_group) what = "a device group";
  if (what != nullptr) throw Error::could_not("it uses {}, which is not supported", what);
}

class Planner {
 public:
  Planner(Device& device, const ComputeState& state, bool on_graphics_queue, CapturePlan& plan)
      : device_(device), state_(state), on_graphics_queue_(on_graphics_queue), plan_(plan) {}

  void add(const spirv::Resource& resource) {
    if (resource.set == kAddressedSet) {
      plan_.by_address = resource;
      return;
    }
    const std::optional<BoundResource> bound = find_bound(resource);
    if (!bound && resource.access.used)
      throw Error::could_not(
          "its shader uses {}, and no descriptor of the right type is bound there",
          binding_text(resource.set, resource.binding));
    // A binding that the shader declares but never uses may be stale or missing.
    if (!bound || (bound->descriptor_bytes.buffer && !resource.access.used)) return;
    if (resource.holds_addresses) candidate_usage_ |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    if (bound->is_updated_late()) return add_late_binding(*bound);
    const size_t first = plan_.descriptors.size();
    if (bound->is_inline())
      plan_.descriptors.push_back(
          resolve_inline_block(*bound, bound->set->read_inline(resource.binding)));
    else
      resolve(device_, plan_.addressed, *bound, bound->set->read(resource.binding),
              plan_.descriptors);
    for (size_t i = first; i < plan_.descriptors.size(); ++i)
      plan_.snapshot.add(plan_.descriptors[i]);
  }

  void add_grid(const Grid& grid) {
    plan_.grid = {device_.buffers.share(grid.indirect),
                  {grid.indirect_offset, grid.indirect_offset + sizeof(Groups)}};
    add_needed(plan_.grid, "its indirect buffer", false);
  }

  void add_addressed() {
    for (const ByteView constants : plan_.constants())
      plan_.addressed.map().scan(constants, [&](uint64_t, AddressMap::Place place) {
        const std::shared_ptr<Buffer>& buffer = plan_.addressed.buffer(place.buffer);
        add_needed({buffer, {0, buffer->size_bytes}}, "a buffer whose address is in its constants",
                   true);
      });
    if (plan_.by_address && plan_.by_address->holds_addresses)
      candidate_usage_ |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }

  // Adds the buffers that the dispatch might reach through descriptors or addresses that are not
  // known yet. The smallest are added first, until half of VKREPLAY_STAGING_MB is used.
  void add_candidate_buffers() {
    if (candidate_usage_ == 0) return;
    std::vector<std::shared_ptr<Buffer>> buffers = device_.buffers.all();
    std::ranges::sort(buffers, {}, [](const auto& buffer) { return buffer->size_bytes; });
    uint64_t left_bytes = settings().staging_budget_bytes / 2;
    for (const std::shared_ptr<Buffer>& buffer : buffers) {
      if ((buffer->usage & candidate_usage_) == 0 || buffer->unsupported_reason != nullptr ||
          !buffer->memory || !buffer->is_alive() || buffer->memory->imported)
        continue;
      if (buffer->size_bytes + kTexelAlignment > left_bytes) break;
      left_bytes -= buffer->size_bytes + kTexelAlignment;
      plan_.snapshot.add({buffer, {0, buffer->size_bytes}}, true);
    }
  }

 private:
  std::optional<BoundResource> find_bound(const spirv::Resource& resource) {
    const auto& layouts = state_.pipeline->layout->sets;
    const auto layout = resource.set < layouts.size() ? layouts[resource.set] : nullptr;
    const LayoutBinding* declared = layout ? layout->find(resource.binding) : nullptr;
    if (declared == nullptr || resource.set >= state_.sets.size()) return std::nullopt;
    BoundResource bound{resource, *declared, layout, state_.bound_set(device_, resource.set)};
    bound.on_graphics_queue = on_graphics_queue_;
    if (const BoundSet& place = state_.sets[resource.set]; place.buffer) {
      if (*place.buffer >= state_.descriptor_buffers.size() ||
          !layout->buffer_offsets.contains(resource.binding))
        return std::nullopt;
      bound.descriptor_bytes =
          plan_.addressed.find(state_.descriptor_buffers[*place.buffer] + place.buffer_offset +
                                   layout->buffer_offsets.at(resource.binding),
                               binding_size_bytes(device_.facts, *layout, *declared));
      // Any descriptor array in a descriptor buffer may be partially bound.
      if (declared->count > 1 && !bound.is_inline()) {
        bound.declared.flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
        plan_.capture.set_layouts[resource.set].bindings[declared - layout->bindings.data()] =
            bound.declared;
      }
      return bound.descriptor_bytes.buffer ? std::optional(bound) : std::nullopt;
    }
    const LayoutBinding* has = bound.set ? bound.set->layout().find(resource.binding) : nullptr;
    if (has == nullptr || has->type != declared->type) return std::nullopt;
    for (uint32_t i = 0; is_dynamic_descriptor(has->type) && i < has->count; ++i)
      bound.dynamic_offsets.push_back(
          state_.dynamic_offset(resource.set, bound.set->layout(), *has, i));
    return bound;
  }

  void add_needed(const BufferSpan& span, const char* what, bool keep_alive) {
    if (!span.buffer || span.buffer->unsupported_reason != nullptr || !span.buffer->memory)
      throw Error::could_not("{} {}, which is not supported", what,
                             span.buffer && span.buffer->unsupported_reason != nullptr
                                 ? span.buffer->unsupported_reason
                                 : "is not bound to memory");
    plan_.snapshot.add(span, keep_alive);
  }

  static ByteView mapped_bytes(const BufferSpan& span) {
    const Memory& memory = *span.buffer->memory;
    const Range range = span.in_memory();
    if (memory.mapped == nullptr || range.begin < memory.mapped_range.begin ||
        range.end > memory.mapped_range.end)
      return {};
    return {memory.mapped + (range.begin - memory.mapped_range.begin), range.size()};
  }

  // Adds a binding that may still be written. Its current descriptors are the best guess at what
  // the dispatch will use. For images they are the only guess, because a copy needs to know the
  // layout.
  void add_late_binding(const BoundResource& bound) {
    plan_.late_bindings.push_back(bound);
    if (bound.descriptor_bytes.buffer)
      add_needed(bound.descriptor_bytes, "its descriptor buffer", false);
    if (bound.is_inline()) return;
    const VkDescriptorType type = bound.declared.type;
    if (!is_image_descriptor(type) && !has_sampler(type)) candidate_usage_ |= kShaderBufferUsage;
    BoundResource lenient = bound;
    if (bound.declared.count == 1)
      lenient.declared.flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
    std::vector<ResolvedDescriptor> guesses;
    try {
      resolve(device_, plan_.addressed, lenient,
              bound.set
                  ? bound.set->read(bound.declared.binding)
                  : device_.descriptor_decoder.decode(device_.facts, *bound.layout, bound.declared,
                                                      mapped_bytes(bound.descriptor_bytes)),
              guesses);
    } catch (const Error&) {
      // The descriptors may yet be replaced. If the error remains, it is thrown again when they are
      // resolved for the submitted dispatch.
    }
    for (const ResolvedDescriptor& guess : guesses) plan_.snapshot.add(guess);
  }

  Device& device_;
  const ComputeState& state_;
  bool on_graphics_queue_;
  CapturePlan& plan_;
  // The dispatch might use any buffer that has one of these usage flags.
  uint64_t candidate_usage_ = 0;
};

}  // namespace

std::vector<ByteView> CapturePlan::constants() const {
  std::vector<ByteView> all;
  if (!by_address) return all;
  if (pushes_addresses) all.emplace_back(capture.push_constants);
  for (const auto& [id, value] : capture.pipeline.specialization) all.emplace_back(value);
  return all;
}

CapturePlan plan_capture(Device& device, const Recording& recording, const Grid& grid) {
  refuse_unsupported(device, recording);
  Pipeline& pipeline = *recording.state.pipeline;
  const spirv::Interface& interface = pipeline.interface();
  if (interface.follows_device_addresses && !device.facts.has_addresses)
    throw Error::could_not(
        "its shader follows addresses of VK_EXT_buffer_device_address, which is not supported");

  CapturePlan plan;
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
  capture.queue = {recording.family(), device.facts.families.at(recording.family()).graphics};
  capture.pipeline = pipeline.state;
  capture.notes = device.facts.notes;
  capture.notes.insert(capture.notes.end(), pipeline.notes.begin(), pipeline.notes.end());
  for (const auto& layout : pipeline.layout->sets)
    capture.set_layouts.push_back(layout ? SetLayout(*layout) : SetLayout());
  capture.push_constants = recording.state.push_constants;
  capture.push_constants.resize(pipeline.layout->push_bytes);

  capture.indirect = grid.indirect != VK_NULL_HANDLE;
  plan.pushes_addresses = interface.pushes_addresses;

  const std::lock_guard lock(device.resource_mutex);
  if (interface.follows_device_addresses || !recording.state.descriptor_buffers.empty())
    plan.addressed = AddressedBuffers(device);
  Planner planner(device, recording.state, capture.queue->graphics, plan);
  for (const spirv::Resource& resource : interface.resources) planner.add(resource);
  if (capture.indirect) planner.add_grid(grid);
  planner.add_addressed();
  planner.add_candidate_buffers();
  plan.snapshot.finish();
  if (plan.snapshot.size_bytes() > kMaxCaptureBytes)
    throw Error::could_not("it binds {}, and a capture holds at most {}",
                           size_text(plan.snapshot.size_bytes()), size_text(kMaxCaptureBytes));
  return plan;
}

}  // namespace vkr::layer
