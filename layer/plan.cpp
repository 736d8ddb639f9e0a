#include "layer/plan.h"

#include <algorithm>
#include <tuple>

#include "layer/device.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// Flags that change nothing in a dispatch, or that replay applies.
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
  if (!pipeline.obstacle.empty()) throw Error::could_not("{}", pipeline.obstacle);
  if (const uint64_t flags = pipeline.state.flags & ~kKnownPipelineFlags)
    throw Error::could_not("its pipeline has {}, which is not supported",
                           join(flag_names("VkPipelineCreateFlagBits2", flags), " and "));
  const char* what = nullptr;
  if (!pipeline.layout) what = "a pipeline without a layout";

  if (recording.state.conditional) what = "conditional rendering";
  if (recording.is_protected()) what = "a protected command buffer";
  if (device.facts.is_group) what = "a group of several devices";
  if (what != nullptr) throw Error::could_not("it uses {}, which is not supported", what);
}

class Planner {
 public:
  Planner(Device& device, const ComputeState& state, bool on_graphics_queue, Plan& plan)
      : device_(device), state_(state), on_graphics_queue_(on_graphics_queue), plan_(plan) {}

  void add(const spirv::Resource& resource) {
    if (resource.set == kAddressedSet) {
      plan_.by_address = resource;
      return;
    }
    const std::optional<BoundResource> bound = find_bound(resource);
    if (!bound && resource.access.used)
      throw Error::could_not("its shader uses {}, and nothing that fits is bound there",
                             binding_text(resource.set, resource.binding));
    // A binding that the shader declares and never uses may be stale or missing.
    if (!bound || (bound->codes.buffer && !resource.access.used)) return;
    if (resource.holds_addresses) open_usage_ |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    if (bound->is_late()) return add_late(*bound);
    const size_t first = plan_.sources.size();
    if (bound->is_inline())
      plan_.sources.push_back(inline_source(*bound, bound->set->read_inline(resource.binding)));
    else
      resolve(device_, plan_.addressed, *bound, bound->set->read(resource.binding), plan_.sources);
    for (size_t i = first; i < plan_.sources.size(); ++i) plan_.snapshot.add(plan_.sources[i]);
  }

  void add_grid(const Grid& grid) {
    plan_.grid = {device_.buffers.share(grid.indirect),
                  {grid.indirect_offset, grid.indirect_offset + sizeof(Groups)}};
    add_needed(plan_.grid, "the buffer with its grid", false);
  }

  void add_addressed() {
    for (const ByteView constants : plan_.constants())
      plan_.addressed.map().scan(constants, [&](uint64_t, AddressMap::Place place) {
        const std::shared_ptr<Buffer>& buffer = plan_.addressed.buffer(place.buffer);
        add_needed({buffer, {0, buffer->size_bytes}}, "a buffer whose address it is given", true);
      });
    if (plan_.by_address && plan_.by_address->holds_addresses)
      open_usage_ |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }

  // The smallest first, as far as the budget goes.
  void add_what_might_be_used() {
    if (open_usage_ == 0) return;
    std::vector<std::shared_ptr<Buffer>> buffers = device_.buffers.all();
    std::ranges::sort(buffers, {}, [](const auto& buffer) { return buffer->size_bytes; });
    uint64_t left_bytes = settings().spare_staging_bytes / 2;
    for (const std::shared_ptr<Buffer>& buffer : buffers) {
      if ((buffer->usage & open_usage_) == 0 || buffer->obstacle != nullptr || !buffer->memory ||
          !buffer->is_alive() || buffer->memory->imported)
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
      bound.codes =
          plan_.addressed.find(state_.descriptor_buffers[*place.buffer] + place.buffer_offset +
                                   layout->buffer_offsets.at(resource.binding),
                               binding_size_bytes(device_.facts, *layout, *declared));
      // Every array in a descriptor buffer may have holes.
      if (declared->count > 1 && !bound.is_inline()) {
        bound.declared.flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
        plan_.capture.set_layouts[resource.set].bindings[declared - layout->bindings.data()] =
            bound.declared;
      }
      return bound.codes.buffer ? std::optional(bound) : std::nullopt;
    }
    const LayoutBinding* has = bound.set ? bound.set->layout().find(resource.binding) : nullptr;
    if (has == nullptr || has->type != declared->type) return std::nullopt;
    for (uint32_t i = 0; is_dynamic_descriptor(has->type) && i < has->count; ++i)
      bound.dynamic_offsets.push_back(
          state_.dynamic_offset(resource.set, bound.set->layout(), *has, i));
    return bound;
  }

  void add_needed(const Span& span, const char* what, bool on_loan) {
    if (!span.buffer || span.buffer->obstacle != nullptr || !span.buffer->memory)
      throw Error::could_not("{} {}, which is not supported", what,
                             span.buffer && span.buffer->obstacle != nullptr ? span.buffer->obstacle
                                                                             : "has no memory");
    plan_.snapshot.add(span, on_loan);
  }

  static ByteView mapped_bytes(const Span& span) {
    const Memory& memory = *span.buffer->memory;
    const Range range = span.in_memory();
    if (memory.mapped == nullptr || range.begin < memory.mapped_range.begin ||
        range.end > memory.mapped_range.end)
      return {};
    return {memory.mapped + (range.begin - memory.mapped_range.begin), range.size()};
  }

  // What is bound now is the best guess, and the only one for images, whose layout we must know.
  void add_late(const BoundResource& bound) {
    plan_.late.push_back(bound);
    if (bound.codes.buffer) add_needed(bound.codes, "its descriptor buffer", false);
    if (bound.is_inline()) return;
    const VkDescriptorType type = bound.declared.type;
    if (!is_image_descriptor(type) && !has_sampler(type)) open_usage_ |= kShaderBufferUsage;
    BoundResource lenient = bound;
    if (bound.declared.count == 1)
      lenient.declared.flags |= VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
    std::vector<Source> guesses;
    try {
      resolve(device_, plan_.addressed, lenient,
              bound.set
                  ? bound.set->read(bound.declared.binding)
                  : device_.descriptor_codes.decode(device_.facts, *bound.layout, bound.declared,
                                                    mapped_bytes(bound.codes)),
              guesses);
    } catch (const Error&) {
      // It counts only if it still stands when the dispatch is submitted.
    }
    for (const Source& guess : guesses) plan_.snapshot.add(guess);
  }

  Device& device_;
  const ComputeState& state_;
  bool on_graphics_queue_;
  Plan& plan_;
  uint64_t open_usage_ = 0;  // A buffer with any of this may turn out to be used.
};

}  // namespace

std::vector<ByteView> Plan::constants() const {
  std::vector<ByteView> all;
  if (!by_address) return all;
  if (pushes_addresses) all.emplace_back(capture.push_constants);
  for (const auto& [id, value] : capture.pipeline.specialization) all.emplace_back(value);
  return all;
}

Plan plan_capture(Device& device, const Recording& recording, const Grid& grid) {
  refuse_unsupported(device, recording);
  Pipeline& pipeline = *recording.state.pipeline;
  const spirv::Interface& interface = pipeline.interface();
  if (interface.follows_device_addresses && !device.facts.has_addresses)
    throw Error::could_not(
        "its shader follows addresses of VK_EXT_buffer_device_address, which is not supported");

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

  const std::lock_guard lock(device.buffer_mutex);
  if (interface.follows_device_addresses || !recording.state.descriptor_buffers.empty())
    plan.addressed = AddressedBuffers(device);
  Planner planner(device, recording.state, capture.queue->graphics, plan);
  for (const spirv::Resource& resource : interface.resources) planner.add(resource);
  if (capture.indirect) planner.add_grid(grid);
  planner.add_addressed();
  planner.add_what_might_be_used();
  plan.snapshot.finish();
  if (plan.snapshot.size_bytes() > kMaxCaptureBytes)
    throw Error::could_not("it binds {}, and a capture holds at most {}",
                           size_text(plan.snapshot.size_bytes()), size_text(kMaxCaptureBytes));
  return plan;
}

}  // namespace vkr::layer
