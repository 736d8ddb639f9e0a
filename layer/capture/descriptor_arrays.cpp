#include "layer/capture/descriptor_arrays.h"

#include <algorithm>

#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

// Replay makes an allocation for each resource, and parses each entry of capture.json. Counting a
// resource or an entry as this much staging memory lets VKREPLAY_STAGING_MB limit those costs too.
constexpr uint64_t kOverheadBytes = 64 << 10;

Range hull_of(Range a, Range b) {
  return a.size() == 0 ? b : Range{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace

ReachByBinding find_reach(const Capture& capture, const ShaderCode& code,
                          const spirv::Interface& interface, bool knows_grid,
                          decltype(spirv::IndexInputs::contents) contents) {
  spirv::IndexInputs inputs{capture.push_constants, std::nullopt, std::move(contents)};
  if (knows_grid) inputs.groups_end = groups_end(capture.base_group, capture.groups);
  const bool has_arrays = std::ranges::any_of(interface.resources, [](const auto& resource) {
    return std::ranges::any_of(resource.declarations, &spirv::Declaration::is_array);
  });
  std::map<uint32_t, spirv::Indices> indices;
  if (has_arrays)
    indices = spirv::find_descriptor_indices(spirv::Module(code.words, "the shader"),
                                             capture.pipeline.specialization, interface, inputs);
  const RangeSet first({0, 1});
  ReachByBinding all;
  for (const spirv::Resource& resource : interface.resources) {
    Reach& reach = all[{resource.set, resource.binding}];
    for (const spirv::Declaration& declaration : resource.declarations) {
      if (!declaration.access.used) continue;
      const spirv::Indices own =
          has_arrays ? indices[declaration.variable] : spirv::Indices{first, first};
      reach.used |= own;
      if (declaration.access.written) reach.written = reach.written | own.possible;
    }
    const auto named = settings().descriptors.find({resource.set, resource.binding});
    if (named == settings().descriptors.end() || !resource.access.used) continue;
    reach.used |= spirv::Indices{named->second, named->second};
    if (resource.access.written) reach.written = reach.written | named->second;
  }
  return all;
}

std::vector<Range> by_priority(const BoundResource& heap, const RangeSet& likely) {
  const spirv::Indices& used = heap.reach.used;
  const RangeSet from_base({used.base, UINT64_MAX});
  RangeSet left = used.possible & RangeSet({0, heap.count()});
  std::vector<Range> order;
  for (const RangeSet* group : {&used.known, &likely, &from_base, &used.possible}) {
    const RangeSet taken = left & *group;
    order.insert(order.end(), taken.begin(), taken.end());
    left = left - taken;
  }
  return order;
}

bool is_required(const BoundResource& bound, uint32_t element) {
  return bound.reach.used.known.contains(element);
}

bool HeapCopies::can_afford(uint64_t size_bytes) {
  if (size_bytes > budget_bytes_ - spent_bytes_) return false;
  spent_bytes_ += size_bytes;
  return true;
}

void HeapCopies::offer(const ResolvedDescriptor& resolved) {
  if (resolved.image_view) {
    const Image& image = *resolved.image_view->image;
    uint64_t& paid = images_[&image];
    const uint64_t copies = std::max<uint64_t>(paid, resolved.writable ? 2 : 1);
    if (!can_afford((copies - paid) * (image.info.whole_size_bytes() + kOverheadBytes))) return;
    paid = copies;
    snapshot_.add(resolved);
  } else if (const std::shared_ptr<Buffer>& buffer = resolved.span.buffer) {
    Hull& hull = buffers_[buffer.get()];
    const Range named = hull_of(hull.named, resolved.span.range);
    const Range written =
        resolved.writable ? hull_of(hull.written, resolved.span.range) : hull.written;
    if (can_afford(named.size() - hull.named.size() + written.size() - hull.written.size() +
                   (hull.buffer ? 0 : kOverheadBytes)))
      hull = {buffer, named, written};
  }
}

uint64_t HeapCopies::finish() {
  for (const auto& [key, hull] : buffers_) {
    if (!hull.buffer) continue;
    snapshot_.add({hull.buffer, hull.named}, Snapshot::kRead, true);
    snapshot_.add({hull.buffer, hull.written}, Snapshot::kWritten, true);
  }
  return spent_bytes_;
}

EntryBudget::EntryBudget() : entries_left_(settings().staging_budget_bytes / kOverheadBytes) {}

bool EntryBudget::admit(const ResolvedDescriptor& resolved) {
  const View& view = resolved.view;
  const void* resource = resolved.span.buffer.get();
  if (resolved.image_view) resource = resolved.image_view.get();
  if (view.type == VK_DESCRIPTOR_TYPE_SAMPLER) resource = view.sampler.get();
  const Range range = resolved.span.range;
  const uint64_t stride = range.begin - range_.begin;
  const bool continues = resource == resource_ && view.element == element_ + 1 &&
                         range.size() == range_.size() && range.begin >= range_.begin &&
                         stride == stride_.value_or(stride);
  if (!continues && entries_left_ == 0) return false;
  if (!continues) --entries_left_;
  stride_ = continues ? std::optional(stride) : std::nullopt;
  resource_ = resource;
  element_ = view.element;
  range_ = range;
  return true;
}

}  // namespace vkr::layer
