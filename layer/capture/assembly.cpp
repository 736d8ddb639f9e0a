#include "layer/capture/assembly.h"

#include <algorithm>

#include "layer/base/settings.h"
#include "layer/capture/descriptor_arrays.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

class Assembler {
 public:
  Assembler(Device& device, const CapturePlan& plan, Resolution late, const Staging& staging)
      : device_(device),
        plan_(plan),
        snapshot_(plan.snapshot),
        staging_(staging),
        descriptors_(plan.fixed.descriptors),
        missing_(plan.fixed.missing),
        out_{plan.capture} {
    std::ranges::move(late.descriptors, std::back_inserter(descriptors_));
    missing_.add(late.missing);
  }

  AssembledCapture assemble() {
    if (plan_.grid.buffer)
      std::memcpy(out_.capture.groups.data(), before(plan_.grid).data(), sizeof(Groups));
    const std::lock_guard lock(device_.resource_mutex);
    for (const BoundResource& bound : plan_.late_bindings)
      if (bound.descriptor_bytes.buffer) decode(bound);
    std::erase_if(descriptors_, [&](const auto& resolved) { return !is_copied(resolved); });
    add_heaps();
    if (plan_.by_address) follow_addresses();
    leave_out_aliased_images();
    const auto place_of = [](const ResolvedDescriptor& resolved) {
      return std::tuple(resolved.view.set, resolved.view.binding, resolved.view.element);
    };
    if (!std::ranges::is_sorted(descriptors_, {}, place_of))
      std::ranges::sort(descriptors_, {}, place_of);
    make_memory_regions();
    make_image_regions();
    out_.capture.views.reserve(descriptors_.size());
    for (ResolvedDescriptor& resolved : descriptors_)
      out_.capture.views.push_back(std::move(resolved.view));
    list_missing();
    return std::move(out_);
  }

 private:
  ByteView before(const BufferSpan& span) const {
    return span.buffer ? snapshot_.before(staging_, span) : ByteView();
  }

  // An element of an array that was not copied becomes a missing descriptor.
  bool is_copied(const ResolvedDescriptor& resolved) {
    if ((!resolved.span.buffer && !resolved.image_view) || snapshot_.find(resolved)) return true;
    if (!resolved.in_array) refuse_missing(resolved);
    missing_.add(resolved.view, kNotCopied);
    return false;
  }

  void visit_heap(const BoundResource& heap, Range elements, MissingList& missing,
                  const std::function<void(ResolvedDescriptor&)>& visit) const {
    resolve(device_, plan_.addressed, heap, before(heap.descriptor_bytes), elements, missing,
            visit);
  }

  // Returns what a bound buffer held throughout the dispatch, if that is known.
  ByteView contents_of(uint32_t set, uint32_t binding, uint32_t element) const {
    ByteView bytes;
    const auto read = [&](const ResolvedDescriptor& resolved) {
      bytes = resolved.span.buffer ? snapshot_.unchanged(staging_, resolved.span)
                                   : ByteView(resolved.view.data);
    };
    for (const ResolvedDescriptor& resolved : descriptors_)
      if (const View& view = resolved.view;
          view.set == set && view.binding == binding && view.element == element)
        read(resolved);
    MissingList ignored;
    for (const BoundResource& heap : plan_.heaps)
      if (heap.resource.set == set && heap.resource.binding == binding)
        visit_heap(heap, {element, element + 1ULL}, ignored, read);
    return bytes;
  }

  // The descriptors that the dispatch used are still as they were, because the application does not
  // learn that it has finished until the capture is written.
  void add_heaps() {
    if (plan_.heaps.empty()) return;
    ReachByBinding reach = find_reach(out_.capture, *plan_.code, *plan_.interface, true,
                                      [&](uint32_t set, uint32_t binding, uint32_t element) {
                                        return contents_of(set, binding, element);
                                      });
    for (BoundResource heap : plan_.heaps) {
      const uint32_t set = heap.resource.set;
      const uint32_t binding = heap.resource.binding;
      heap.reach = reach[{set, binding}];
      EntryBudget entries;
      for (const Range& elements : by_priority(heap))
        visit_heap(heap, elements, missing_, [&](ResolvedDescriptor& resolved) {
          if (!is_copied(resolved)) return;
          if (is_required(heap, resolved.view.element) || entries.admit(resolved))
            descriptors_.push_back(std::move(resolved));
          else
            missing_.add(resolved.view, kNotCopied);
        });
      for (const Range& elements : RangeSet({0, heap.count()}) - heap.reach.used.possible)
        missing_.add(set, binding, elements, kUnreachable);
    }
  }

  // Every binding that the shader uses gets either a view or an entry in the list.
  void list_missing() {
    Capture& capture = out_.capture;
    missing_.append_to(capture.missing);
    for (const spirv::Resource& resource : plan_.interface->resources) {
      const auto is_here = [&](const auto& entry) {
        return entry.set == resource.set && entry.binding == resource.binding;
      };
      if (resource.access.used && resource.set != kAddressedSet &&
          std::ranges::none_of(capture.missing, is_here) &&
          std::ranges::none_of(capture.views, is_here))
        capture.missing.push_back({resource.set, resource.binding,
                                   RangeSet({0, std::max<uint64_t>(resource.count, 1)}),
                                   kNeverWritten});
    }
  }

  [[noreturn]] static void refuse_missing(const ResolvedDescriptor& resolved) {
    const View& view = resolved.view;
    throw Error::could_not(
        "when the dispatch ran, {} referred to {}",
        binding_text(view.set, view.binding, view.element),
        resolved.image_view
            ? "an image that was not known to be bound there when the dispatch was recorded "
              "(through update-after-bind or a descriptor buffer), which is not supported"
            : "a buffer that the layer did not copy: it was made after the dispatch was recorded, "
              "is sparse or imported, or did not fit in VKREPLAY_STAGING_MB");
  }

  // Reads the descriptors of a binding from the copy of its descriptor buffer.
  void decode(const BoundResource& bound) {
    if (bound.is_inline())
      return descriptors_.push_back(resolve_inline_block(bound, before(bound.descriptor_bytes)));
    resolve(device_, plan_.addressed, bound, before(bound.descriptor_bytes), {0, bound.count()},
            missing_,
            [&](ResolvedDescriptor& resolved) { descriptors_.push_back(std::move(resolved)); });
  }

  // A shader may add any offset to an address, so every buffer that an address points into is
  // captured whole.
  void follow_addresses() {
    // Each descriptor and each addressed buffer is a memory of its own in the search.
    const auto whole = [&](size_t index) {
      const std::shared_ptr<Buffer>& buffer = plan_.addressed.buffer(index);
      return BufferSpan{buffer, {0, buffer->size_bytes}};
    };
    const size_t bound = descriptors_.size();
    const auto contents = [&](size_t memory) {
      if (memory >= bound) return before(whole(memory - bound));
      const ResolvedDescriptor& resolved = descriptors_[memory];
      return resolved.span.buffer ? before(resolved.span) : ByteView(resolved.view.data);
    };
    spirv::AddressSearch search(
        plan_.address_layout, plan_.addressed.map(),
        {[&](size_t index) {
           return spirv::MemorySpan{bound + index, whole(index).range};
         },
         [&](size_t memory, uint64_t) { return std::pair(uint64_t{0}, contents(memory)); }});
    search.add_constants(out_.capture.push_constants, out_.capture.pipeline.specialization);
    for (size_t i = 0; i < bound; ++i)
      if (const View& view = descriptors_[i].view; view.holds_addresses)
        search.add({spirv::AddressRoot::kBinding, view.set, view.binding},
                   {i, {0, contents(i).size()}});
    std::set<size_t> reached;
    for (const spirv::FoundAddress& found : search.finish()) {
      if (!reached.insert(found.target.buffer).second) continue;
      ResolvedDescriptor resolved{{kAddressedSet, 0, static_cast<uint32_t>(reached.size() - 1)},
                                  whole(found.target.buffer)};
      resolved.view.buffer_name = resolved.span.buffer->name;
      resolved.view.address = resolved.span.buffer->address;
      resolved.view.holds_addresses = plan_.by_address->holds_addresses;
      resolved.writable = plan_.by_address->access.written;
      descriptors_.push_back(std::move(resolved));
    }
  }

  void add_region(const Memory* memory, size_t area, Range range) {
    Region region{range.size()};
    region.memory_properties = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    if (memory != nullptr) {
      const VkPhysicalDeviceMemoryProperties& all = device_.facts.memory;
      const VkMemoryType& type = all.memoryTypes[memory->type];
      region = {range.size(),
                range.begin,
                memory->type,
                type.propertyFlags,
                all.memoryHeaps[type.heapIndex].size,
                memory->imported};
    }
    if (const Snapshot::Area& copied = snapshot_.areas()[area]; settings().captures_many())
      region.allocation = allocation_id(
          copied.image ? copied.image->created_at : copied.memory->created_at, copied.aspect);
    out_.capture.regions.push_back(region);
    out_.contents.push_back(
        {snapshot_.before(staging_, area, range), snapshot_.after(staging_, area, range)});
  }

  void place(ResolvedDescriptor& resolved, Range range) {
    resolved.view.region = out_.capture.regions.size() - 1;
    resolved.view.range = range;
    if (resolved.writable) out_.contents.back().writable.add(range);
    if (resolved.in_array && resolved.optional) out_.contents.back().may_be_unused = true;
  }

  // Views that overlap in memory share one region, even if they are of different buffers. If there
  // are very many views, all those in one area share a region, because replay makes an allocation
  // for each region and devices limit the number of allocations.
  void make_memory_regions() {
    constexpr size_t kMaxSeparate = 256;
    struct Placed {
      size_t first_use;
      Range range;
      size_t area;
      ResolvedDescriptor* resolved;
    };
    std::vector<Placed> all;
    std::map<const Memory*, size_t> first_use;
    for (ResolvedDescriptor& resolved : descriptors_) {
      if (!resolved.span.buffer) continue;
      const Memory* memory = resolved.span.buffer->memory.get();
      const std::optional<size_t> area = snapshot_.find(resolved);
      if (!area) refuse_missing(resolved);
      all.push_back({first_use.emplace(memory, all.size()).first->second, resolved.span.in_memory(),
                     *area, &resolved});
    }
    std::ranges::stable_sort(all, {}, [](const Placed& placed) {
      return std::pair(placed.first_use, placed.range.begin);
    });
    for (size_t begin = 0, end = 0; begin < all.size(); begin = end) {
      Range range = all[begin].range;
      for (end = begin + 1; end < all.size() && all[end].area == all[begin].area &&
                            (all[end].range.begin < range.end || all.size() > kMaxSeparate);
           ++end)
        range.end = std::max(range.end, all[end].range.end);
      add_region(all[begin].resolved->span.buffer->memory.get(), all[begin].area, range);
      for (const Placed& placed : std::span(all).subspan(begin, end - begin)) {
        out_.capture.regions.back().buffer_usage |= placed.resolved->span.buffer->usage;
        place(*placed.resolved, {placed.range.begin - range.begin, placed.range.end - range.begin});
      }
    }
  }

  void make_image_regions() {
    std::map<size_t, std::vector<ResolvedDescriptor*>> by_area;
    for (ResolvedDescriptor& resolved : descriptors_) {
      if (!resolved.image_view) continue;
      const std::optional<size_t> area = snapshot_.find(resolved);
      if (!area) refuse_missing(resolved);
      by_area[*area].push_back(&resolved);
    }
    for (const auto& [index, descriptors] : by_area) {
      const Snapshot::Area& area = snapshot_.areas()[index];
      add_region(area.image->memory.get(), index, area.range);
      out_.capture.regions.back().image = area.info;
      const std::vector<Range> places = area.info->places();
      const auto place_of = [&](std::pair<uint32_t, uint32_t> wanted) {
        const std::vector<ImagePart>& parts = area.info->parts;
        const size_t i = std::ranges::upper_bound(parts, wanted, {},
                                                  [](const ImagePart& part) {
                                                    return std::pair(part.mip, part.layer);
                                                  }) -
                         parts.begin() - 1;
        const uint64_t layer_bytes = places[i].size() / parts[i].layers;
        const uint64_t begin = places[i].begin + (wanted.second - parts[i].layer) * layer_bytes;
        return Range{begin, begin + layer_bytes};
      };
      for (ResolvedDescriptor* resolved : descriptors) {
        const auto subresources = subresources_of(*resolved->image_view);
        place(*resolved, {place_of(subresources.front()).begin, place_of(subresources.back()).end});
      }
    }
  }

  // Replay gives each image its own memory, so it cannot reproduce a write through memory that an
  // image shares with another resource.
  void leave_out_aliased_images() {
    // The key is an allocation, and then an image in it. The value says whether that is written.
    std::map<const Memory*, std::map<const Image*, bool>> images;
    for (const ResolvedDescriptor& resolved : descriptors_)
      if (const Image* image = resolved.image_view ? resolved.image_view->image.get() : nullptr;
          image != nullptr && image->memory)
        images[image->memory.get()][image] |= resolved.writable;
    std::erase_if(descriptors_, [&](const ResolvedDescriptor& other) {
      const MemoryResource* resource =
          other.image_view ? static_cast<const MemoryResource*>(other.image_view->image.get())
                           : other.span.buffer.get();
      const auto neighbours = images.find(resource != nullptr ? resource->memory.get() : nullptr);
      if (neighbours == images.end()) return false;
      const Range range = other.span.buffer ? other.span.in_memory()
                                            : Range{resource->memory_offset,
                                                    resource->memory_offset + resource->size_bytes};
      if (std::ranges::none_of(neighbours->second, [&](const auto& entry) {
            const auto& [image, written] = entry;
            return image != resource && (written || other.writable) &&
                   range.begin < image->memory_offset + image->size_bytes &&
                   image->memory_offset < range.end;
          }))
        return false;
      constexpr const char* kReason =
          "shares memory with an image, and one of them is written, which is not supported";
      if (!other.in_array)
        throw Error::could_not(
            "{} {}", binding_text(other.view.set, other.view.binding, other.view.element), kReason);
      missing_.add(other.view, kReason);
      return true;
    });
  }

  Device& device_;
  const CapturePlan& plan_;
  const Snapshot& snapshot_;
  const Staging& staging_;
  std::vector<ResolvedDescriptor> descriptors_;
  MissingList missing_;
  AssembledCapture out_;
};

}  // namespace

AssembledCapture assemble(Device& device, const CapturePlan& plan, Resolution late,
                          const Staging& staging) {
  return Assembler(device, plan, std::move(late), staging).assemble();
}

}  // namespace vkr::layer
