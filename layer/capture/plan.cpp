#include "layer/capture/plan.h"

#include <algorithm>
#include <tuple>

#include "layer/base/settings.h"
#include "layer/capture/binding_limits.h"
#include "layer/capture/descriptor_arrays.h"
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

// The original of a replaced shader may use bindings that the replacement does not. The indices
// into descriptor arrays are found from one shader's code, so arrays are left as they are.
std::shared_ptr<const spirv::Interface> with_bindings_of(const spirv::Interface& interface,
                                                         const spirv::Interface& other) {
  const auto all = std::make_shared<spirv::Interface>(interface);
  const auto is_array = [](const spirv::Resource& resource) { return resource.count != 1; };
  if (std::ranges::any_of(interface.resources, is_array) ||
      std::ranges::any_of(other.resources, is_array))
    return all;
  const auto place = [](const spirv::Resource& resource) {
    return std::pair(resource.set, resource.binding);
  };
  for (const spirv::Resource& resource : other.resources) {
    const auto at = std::ranges::lower_bound(all->resources, place(resource), {}, place);
    if (at == all->resources.end() || place(*at) != place(resource)) {
      all->resources.insert(at, resource);
      continue;
    }
    at->access |= resource.access;
    at->declarations.insert(at->declarations.end(), resource.declarations.begin(),
                            resource.declarations.end());
  }
  return all;
}

class Planner {
 public:
  Planner(Device& device, const ComputeState& state, bool on_graphics_queue, bool is_light,
          CapturePlan& plan)
      : device_(device),
        state_(state),
        on_graphics_queue_(on_graphics_queue),
        is_light_(is_light),
        plan_(plan),
        limits_(binding_limits(plan.access_key)),
        reach_(reach_with(nullptr)) {}

  void add(const spirv::Resource& resource) {
    if (resource.set == kAddressedSet) {
      plan_.by_address = resource;
      return;
    }
    const std::optional<BoundResource> bound = find_bound(resource);
    if (!bound && resource.access.used && !is_in_layout(resource))
      throw Error::could_not("its shader uses {}, which its pipeline layout does not have",
                             binding_text(resource.set, resource.binding));
    // A binding may be stale or missing. A replay finds out whether the dispatch really uses it.
    if (!bound ||
        (!resource.access.used && (bound->descriptor_bytes.buffer || is_heap(bound->declared))))
      return;
    if (resource.holds_addresses) add_candidates_by_address();
    if (bound->descriptor_bytes.buffer)
      add_needed(bound->descriptor_bytes, "its descriptor buffer", Snapshot::kRead, false);
    if (is_heap(bound->declared)) return plan_.heaps.push_back(*bound);
    if (bound->is_updated_late()) return add_late_binding(*bound);
    if (bound->is_inline())
      return plan_.fixed.descriptors.push_back(
          resolve_inline_block(*bound, bound->set->read_inline(resource.binding)));
    resolve(device_, plan_.addressed, *bound, {}, {0, bound->count()}, plan_.fixed.missing,
            [&](ResolvedDescriptor& resolved) {
              if (!is_worth_copying(*bound, resolved))
                return plan_.fixed.missing.add(resolved.view, kUnreachable);
              limit_range(resolved);
              if (is_left_out_for_speed(resolved)) {
                plan_.fixed.missing.add(resolved.view, kLeftOutForSpeed);
                return plan_.large_inputs.push_back(std::move(resolved));
              }
              plan_.snapshot.add(resolved);
              plan_.fixed.descriptors.push_back(std::move(resolved));
            });
  }

  // Adds the elements that known indices name. If an index is not known, it adds as many of the
  // others as fit in the budget. Indices that are in mapped memory now show which to take first.
  void add_heaps() {
    const auto is_open = [](const BoundResource& heap) {
      return heap.reach.used.possible != heap.reach.used.known;
    };
    uint64_t open_heaps = std::ranges::count_if(plan_.heaps, is_open);
    ReachByBinding guesses;
    if (open_heaps > 0)
      guesses = reach_with([&](uint32_t set, uint32_t binding, uint32_t element) {
        return current_contents(set, binding, element);
      });
    for (const BoundResource& heap : plan_.heaps) {
      HeapCopies copies(plan_.snapshot, is_open(heap) ? left_bytes_ / open_heaps-- : 0);
      const RangeSet& guess = guesses[{heap.resource.set, heap.resource.binding}].used.possible;
      uint64_t valid = 0;
      for (const Range& elements :
           by_priority(heap, guess.size_bytes() < heap.count() ? guess : RangeSet()))
        visit_current(heap, elements, [&](const ResolvedDescriptor& resolved) {
          if (!is_required(heap, resolved.view.element)) return copies.offer(resolved);
          plan_.snapshot.add(resolved);
          ++valid;
        });
      left_bytes_ -= copies.finish();
      if (heap.is_updated_late())
        add_candidates_for(heap, is_open(heap) || valid < heap.reach.used.known.size_bytes());
    }
  }

  void add_grid(const Grid& grid) {
    plan_.grid = {device_.buffers.share(grid.indirect),
                  {grid.indirect_offset, grid.indirect_offset + sizeof(Groups)}};
    add_needed(plan_.grid, "its indirect buffer", Snapshot::kRead, false);
  }

  void add_addressed() {
    if (!plan_.by_address) return;
    spirv::AddressSearch search(plan_.address_layout, plan_.addressed.map());
    search.add_constants(plan_.capture.push_constants, plan_.capture.pipeline.specialization);
    for (const spirv::FoundAddress& found : search.finish()) {
      const std::shared_ptr<Buffer>& buffer = plan_.addressed.buffer(found.target.buffer);
      add_needed({buffer, {0, buffer->size_bytes}}, "a buffer whose address is in its constants",
                 plan_.by_address->access.written ? Snapshot::kWritten : Snapshot::kRead, true);
    }
    if (plan_.by_address->holds_addresses) add_candidates_by_address();
  }

  // Adds the buffers that the dispatch might reach through descriptors or addresses that are not
  // known yet. The smallest are added first, until VKREPLAY_STAGING_MB is used.
  void add_candidate_buffers() {
    if (candidate_usage_ == 0) return;
    std::vector<std::shared_ptr<Buffer>> buffers = device_.buffers.all();
    std::ranges::sort(buffers, {}, [](const auto& buffer) { return buffer->size_bytes; });
    uint64_t left_bytes = left_bytes_ / (candidates_are_likely_ ? 1 : 32);
    for (const std::shared_ptr<Buffer>& buffer : buffers) {
      if ((buffer->usage & candidate_usage_) == 0 || buffer->unsupported_reason != nullptr ||
          !buffer->memory || !buffer->is_alive() || buffer->memory->imported)
        continue;
      const bool written = (buffer->usage & written_usage_) != 0;
      const uint64_t cost_bytes = (buffer->size_bytes + kTexelAlignment) * (written ? 2 : 1);
      if (cost_bytes > left_bytes) continue;
      left_bytes -= cost_bytes;
      plan_.snapshot.add({buffer, {0, buffer->size_bytes}},
                         written ? Snapshot::kWritten : Snapshot::kRead, true);
    }
  }

 private:
  ReachByBinding reach_with(decltype(spirv::IndexInputs::contents) contents) const {
    return find_reach(plan_.capture, *plan_.code, *plan_.interface, !plan_.capture.indirect,
                      std::move(contents));
  }

  bool is_in_layout(const spirv::Resource& resource) const {
    const std::vector<SetLayout>& layouts = plan_.capture.set_layouts;
    return resource.set < layouts.size() && layouts[resource.set].find(resource.binding) != nullptr;
  }

  // An application that does not know how much a dispatch writes binds the rest of the buffer.
  void limit_range(ResolvedDescriptor& resolved) {
    constexpr uint64_t kUsualBytesOfInvocation = 64;
    const View& view = resolved.view;
    Range& range = resolved.span.range;
    if (const auto limit = limits_.find({view.set, view.binding, view.element});
        limit != limits_.end()) {
      range.end = std::min(range.end, range.begin + limit->second);
    } else if (resolved.writable && resolved.span.buffer && plan_.access_key != 0 &&
               range.end == resolved.span.buffer->size_bytes) {
      double usual_bytes = kUsualBytesOfInvocation;
      for (size_t axis = 0; axis < 3 && plan_.interface->workgroup_size; ++axis)
        usual_bytes *= 1.0 * plan_.capture.groups[axis] *
                       static_cast<double>((*plan_.interface->workgroup_size)[axis]);
      plan_.may_bind_too_much |= static_cast<double>(range.size()) > usual_bytes;
    }
  }

  // A search for NaNs looks at outputs. Copying a model's weights for each dispatch would take far
  // longer than the dispatch.
  bool is_left_out_for_speed(const ResolvedDescriptor& resolved) const {
    constexpr uint64_t kLargeInputBytes = 256 << 10;
    return is_light_ && !resolved.writable && !resolved.view.holds_addresses &&
           resolved.span.range.size() > kLargeInputBytes &&
           !settings().watch->whole_suspects.contains(plan_.capture.shader);
  }

  // A variant may use an element that the captured shader cannot reach, so small ones are copied.
  bool is_worth_copying(const BoundResource& bound, const ResolvedDescriptor& resolved) {
    if (!resolved.in_array || bound.reach.used.possible.contains(resolved.view.element))
      return true;
    const uint64_t size_bytes = resolved.image_view
                                    ? resolved.image_view->image->info.whole_size_bytes()
                                    : resolved.span.range.size();
    if (size_bytes > unreachable_bytes_left_) return false;
    unreachable_bytes_left_ -= size_bytes;
    return true;
  }

  void add_candidates_by_address() {
    const spirv::Resource* addressed = plan_.interface->find(kAddressedSet, 0);
    candidate_usage_ |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    if (addressed != nullptr && addressed->access.written)
      written_usage_ |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    candidates_are_likely_ = true;
  }

  void add_candidates_for(const BoundResource& bound, bool are_likely) {
    for (const VkDescriptorType type : bound.resource.all_types) {
      if (is_image_descriptor(type) || has_sampler(type)) continue;
      candidate_usage_ |= kShaderBufferUsage;
      candidates_are_likely_ = candidates_are_likely_ || are_likely;
      if (bound.resource.access.written)
        written_usage_ |=
            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    }
  }

  std::optional<BoundResource> find_bound(const spirv::Resource& resource) {
    const auto& layouts = state_.pipeline->layout->sets;
    const auto layout = resource.set < layouts.size() ? layouts[resource.set] : nullptr;
    const LayoutBinding* declared = layout ? layout->find(resource.binding) : nullptr;
    if (declared == nullptr || resource.set >= state_.sets.size()) return std::nullopt;
    BoundResource bound{resource, *declared, layout, state_.bound_set(device_, resource.set)};
    bound.on_graphics_queue = on_graphics_queue_;
    bound.reach = reach_[{resource.set, resource.binding}];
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

  void add_needed(const BufferSpan& span, const char* what, Snapshot::Use use, bool keep_alive) {
    if (!span.buffer || span.buffer->unsupported_reason != nullptr || !span.buffer->memory)
      throw Error::could_not("{} {}, which is not supported", what,
                             span.buffer && span.buffer->unsupported_reason != nullptr
                                 ? span.buffer->unsupported_reason
                                 : "is not bound to memory");
    plan_.snapshot.add(span, use, keep_alive);
  }

  static ByteView mapped_bytes(const BufferSpan& span) {
    if (!span.buffer) return {};
    const Memory& memory = *span.buffer->memory;
    const Range range = span.in_memory();
    if (memory.mapped == nullptr || range.begin < memory.mapped_range.begin ||
        range.end > memory.mapped_range.end)
      return {};
    return {memory.mapped + (range.begin - memory.mapped_range.begin), range.size()};
  }

  // Visits the descriptors that a binding has now, although it may still be written.
  void visit_current(const BoundResource& bound, Range elements,
                     const std::function<void(ResolvedDescriptor&)>& visit) const {
    try {
      MissingList ignored;
      resolve(device_, plan_.addressed, bound, mapped_bytes(bound.descriptor_bytes), elements,
              ignored, visit);
    } catch (const Error&) {
      // The descriptors may yet be replaced. If the error remains, it is thrown again when they are
      // resolved for the submitted dispatch.
    }
  }

  // Returns what a buffer holds now, if it is mapped.
  ByteView current_contents(uint32_t set, uint32_t binding, uint32_t element) {
    const spirv::Resource* resource = plan_.interface->find(set, binding);
    ByteView bytes;
    if (const auto bound = resource != nullptr ? find_bound(*resource) : std::nullopt)
      visit_current(*bound, {element, element + 1ULL}, [&](const ResolvedDescriptor& resolved) {
        bytes = mapped_bytes(resolved.span);
      });
    return bytes;
  }

  // Adds a binding that may still be written. Its current descriptors are the best guess at what
  // the dispatch will use. For images they are the only guess, because a copy needs to know the
  // layout.
  void add_late_binding(const BoundResource& bound) {
    plan_.late_bindings.push_back(bound);
    if (bound.is_inline()) return;
    add_candidates_for(bound, true);
    visit_current(bound, {0, bound.count()}, [&](const ResolvedDescriptor& guess) {
      if (is_worth_copying(bound, guess)) plan_.snapshot.add(guess);
    });
  }

  Device& device_;
  const ComputeState& state_;
  bool on_graphics_queue_;
  bool is_light_;
  CapturePlan& plan_;
  std::map<DescriptorNumber, uint64_t> limits_;
  ReachByBinding reach_;
  // The staging memory that is left for resources which the dispatch may or may not use.
  uint64_t left_bytes_ = settings().staging_budget_bytes;
  uint64_t unreachable_bytes_left_ = 16 << 20;
  // The dispatch might use, or might write, any buffer that has one of these usage flags.
  uint64_t candidate_usage_ = 0;
  uint64_t written_usage_ = 0;
  // False if such a buffer is used only if the application replaces a valid descriptor of a heap.
  bool candidates_are_likely_ = false;
};

}  // namespace

CapturePlan plan_capture(Device& device, const Recording& recording, const Grid& grid,
                         const OwnDispatch* replaced, bool is_light) {
  refuse_unsupported(device, recording);
  Pipeline& pipeline = *recording.state.pipeline;
  pipeline.interface();
  const std::shared_ptr<const spirv::Interface> shared =
      replaced != nullptr
          ? with_bindings_of(*pipeline.interface_found, replaced->pipeline->interface())
          : pipeline.interface_found;
  const spirv::Interface& interface = *shared;
  if (interface.follows_device_addresses && !device.facts.has_addresses)
    throw Error::could_not(
        "its shader follows addresses of VK_EXT_buffer_device_address, which is not supported");

  CapturePlan plan;
  plan.code = pipeline.code;
  plan.interface = shared;
  Capture& capture = plan.capture;
  {
    const std::lock_guard lock(pipeline.mutex);
    capture.name = pipeline.name;
  }
  capture.shader = pipeline.code->hash;
  capture.groups = grid.groups;
  capture.base_group = grid.base;

  capture.queue = {recording.family(), device.facts.families.at(recording.family()).graphics};
  capture.pipeline = pipeline.state;
  capture.notes = pipeline.notes;
  for (const auto& layout : pipeline.layout->sets)
    capture.set_layouts.push_back(layout ? SetLayout(*layout) : SetLayout());
  capture.push_constants = recording.state.push_constants;
  capture.push_constants.resize(pipeline.layout->push_bytes);

  capture.indirect = grid.indirect != VK_NULL_HANDLE;
  if (replaced != nullptr) {
    const Pipeline& own = *replaced->pipeline;
    plan.replaced_code = own.code;
    capture.replaced = {own.code->hash, {}, own.state, replaced->groups, replaced->push_constants};
    capture.replaced->push_constants.resize(pipeline.layout->push_bytes);
  }
  // The application's own shader may reach further than its replacement.
  if (settings().watches() && replaced == nullptr) plan.access_key = access_key(capture);
  if (interface.follows_device_addresses) plan.address_layout = pipeline.address_layout();

  const std::lock_guard lock(device.resource_mutex);
  if (interface.follows_device_addresses || !recording.state.descriptor_buffers.empty())
    plan.addressed = AddressedBuffers(device);
  Planner planner(device, recording.state, capture.queue->graphics, is_light, plan);
  for (const spirv::Resource& resource : interface.resources) planner.add(resource);
  planner.add_heaps();
  if (capture.indirect) planner.add_grid(grid);
  planner.add_addressed();
  planner.add_candidate_buffers();
  plan.snapshot.finish(is_light);
  if (plan.snapshot.size_bytes() > kMaxCaptureBytes)
    throw Error::could_not("it binds {}, and a capture holds at most {}",
                           size_text(plan.snapshot.size_bytes()), size_text(kMaxCaptureBytes));
  return plan;
}

}  // namespace vkr::layer
