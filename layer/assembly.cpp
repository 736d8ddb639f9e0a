#include "layer/assembly.h"

#include <algorithm>

#include "layer/device.h"

namespace vkr::layer {
namespace {

class Assembler {
 public:
  Assembler(Device& device, const Plan& plan, std::vector<Source> sources, const Staging& staging)
      : device_(device),
        plan_(plan),
        snapshot_(plan.snapshot),
        staging_(staging),
        sources_(std::move(sources)),
        out_{plan.capture} {}

  Assembly assemble() {
    sources_.insert(sources_.end(), plan_.sources.begin(), plan_.sources.end());
    if (plan_.grid.buffer)
      std::memcpy(out_.capture.groups.data(), before(plan_.grid).data(), sizeof(Groups));
    const std::lock_guard lock(device_.buffer_mutex);
    for (const BoundResource& bound : plan_.late)
      if (bound.codes.buffer) decode(bound);
    if (plan_.by_address) follow_addresses();
    std::ranges::stable_sort(sources_, {}, [](const Source& source) {
      return std::pair(source.view.set, source.view.binding);
    });
    make_memory_regions();
    make_image_regions();
    expect_images_apart();
    out_.capture.views.reserve(sources_.size());
    for (Source& source : sources_) out_.capture.views.push_back(std::move(source.view));
    return std::move(out_);
  }

 private:
  ByteView before(const Span& span) const {
    return snapshot_.bytes(staging_, span, Snapshot::kBefore);
  }

  [[noreturn]] static void refuse_missing(const Source& source) {
    const View& view = source.view;
    throw Error::could_not(
        "{} turned out to be {}", binding_text(view.set, view.binding, view.element),
        source.image_view
            ? "an image that was not known to be there when the dispatch was recorded "
              "(update-after-bind, or a descriptor buffer), which is not supported"
            : "a buffer of which there is no copy: it was made after the dispatch was recorded, is "
              "sparse or imported, or did not fit in VKREPLAY_STAGING_MB");
  }

  void decode(const BoundResource& bound) {
    if (bound.is_inline()) return sources_.push_back(inline_source(bound, before(bound.codes)));
    resolve(device_, plan_.addressed, bound,
            device_.descriptor_codes.decode(device_.facts, *bound.layout, bound.declared,
                                            before(bound.codes)),
            sources_);
  }

  // An address may be moved anywhere within its buffer, so each that is pointed into is taken
  // whole.
  void follow_addresses() {
    std::set<size_t> reached;
    const auto scan = [&](ByteView bytes) {
      plan_.addressed.map().scan(bytes, [&](uint64_t, AddressMap::Place place) {
        if (!reached.insert(place.buffer).second) return;
        const std::shared_ptr<Buffer>& buffer = plan_.addressed.buffer(place.buffer);
        Source source{{kAddressedSet, 0, static_cast<uint32_t>(reached.size() - 1)},
                      {buffer, {0, buffer->size_bytes}}};
        source.view.buffer_name = buffer->name;
        source.view.address = buffer->address;
        source.view.holds_addresses = plan_.by_address->holds_addresses;
        source.writable = plan_.by_address->access.written;
        sources_.push_back(std::move(source));
      });
    };
    for (const ByteView constants : plan_.constants()) scan(constants);
    // Scanning adds to the sources.
    for (size_t next = 0; next < sources_.size();) {
      const Source source = sources_[next++];
      if (source.view.holds_addresses)
        scan(source.span.buffer ? before(source.span) : ByteView(source.view.data));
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
    out_.capture.regions.push_back(region);
    const auto part = [&](Snapshot::Moment moment) {
      return Snapshot::bytes(staging_, area, moment)
          .subspan(range.begin - snapshot_.areas()[area].range.begin, range.size());
    };
    out_.contents.push_back({part(Snapshot::kBefore), part(Snapshot::kAfter)});
  }

  void place(Source& source, Range range) {
    source.view.region = out_.capture.regions.size() - 1;
    source.view.range = range;
    if (source.writable) out_.contents.back().writable.add(range);
  }

  // Views that overlap in memory, through whichever buffers, come to share a region. So do
  // neighbours, where there are more than a device has allocations for.
  void make_memory_regions() {
    constexpr size_t kMaxApart = 256;
    struct Placed {
      size_t first_use;
      Range range;
      size_t area;
      Source* source;
    };
    std::vector<Placed> all;
    std::map<const Memory*, size_t> first_use;
    for (Source& source : sources_) {
      if (!source.span.buffer) continue;
      const Memory* memory = source.span.buffer->memory.get();
      const std::optional<size_t> area = snapshot_.find(memory, source.span.in_memory());
      if (!area) refuse_missing(source);
      all.push_back({first_use.emplace(memory, all.size()).first->second, source.span.in_memory(),
                     *area, &source});
    }
    std::ranges::stable_sort(all, {}, [](const Placed& placed) {
      return std::pair(placed.first_use, placed.range.begin);
    });
    for (size_t begin = 0, end = 0; begin < all.size(); begin = end) {
      Range range = all[begin].range;
      for (end = begin + 1; end < all.size() && all[end].area == all[begin].area &&
                            (all[end].range.begin < range.end || all.size() > kMaxApart);
           ++end)
        range.end = std::max(range.end, all[end].range.end);
      add_region(all[begin].source->span.buffer->memory.get(), all[begin].area, range);
      for (const Placed& placed : std::span(all).subspan(begin, end - begin)) {
        out_.capture.regions.back().buffer_usage |= placed.source->span.buffer->usage;
        place(*placed.source, {placed.range.begin - range.begin, placed.range.end - range.begin});
      }
    }
  }

  void make_image_regions() {
    std::map<size_t, std::vector<Source*>> by_area;
    for (Source& source : sources_) {
      if (!source.image_view) continue;
      const std::optional<size_t> area = snapshot_.find_image(source);
      if (!area) refuse_missing(source);
      by_area[*area].push_back(&source);
    }
    for (const auto& [index, sources] : by_area) {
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
      for (Source* source : sources) {
        const auto subresources = subresources_of(*source->image_view);
        place(*source, {place_of(subresources.front()).begin, place_of(subresources.back()).end});
      }
    }
  }

  // In replay an image has memory of its own.
  void expect_images_apart() const {
    std::map<const Image*, bool> images;
    for (const Source& source : sources_)
      if (source.image_view) images[source.image_view->image.get()] |= source.writable;
    for (const auto& [image, written] : images)
      for (const Source& other : sources_) {
        const Occupant* occupant = other.image_view
                                       ? static_cast<const Occupant*>(other.image_view->image.get())
                                       : other.span.buffer.get();
        if (occupant == nullptr || occupant == image || !image->memory ||
            occupant->memory != image->memory || !(written || other.writable))
          continue;
        const Range range =
            other.span.buffer
                ? other.span.in_memory()
                : Range{occupant->memory_offset, occupant->memory_offset + occupant->size_bytes};
        if (range.begin < image->memory_offset + image->size_bytes &&
            image->memory_offset < range.end)
          throw Error::could_not(
              "{} shares memory with an image, and one of them is written, which is not supported",
              binding_text(other.view.set, other.view.binding, other.view.element));
      }
  }

  Device& device_;
  const Plan& plan_;
  const Snapshot& snapshot_;
  const Staging& staging_;
  std::vector<Source> sources_;
  Assembly out_;
};

}  // namespace

Assembly assemble(Device& device, const Plan& plan, std::vector<Source> sources,
                  const Staging& staging) {
  return Assembler(device, plan, std::move(sources), staging).assemble();
}

}  // namespace vkr::layer
