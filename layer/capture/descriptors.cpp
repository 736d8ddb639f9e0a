#include "layer/capture/descriptors.h"

#include <algorithm>

#include "common/vulkan/tables.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

class Resolver {
 public:
  Resolver(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
           MissingList& missing)
      : device_(device), addressed_(addressed), bound_(bound), missing_(missing) {}

  // Returns null if the descriptor is stale or cannot be captured.
  ResolvedDescriptor* resolve(const Descriptor& descriptor, uint32_t element) {
    const spirv::Resource& resource = bound_.resource;
    const VkDescriptorType type = descriptor.type;
    resolved_ = {{resource.set, resource.binding, element, type}};
    resolved_.view.holds_addresses = resource.holds_addresses;
    resolved_.writable = is_writable_descriptor(type) && bound_.reach.written.contains(element);
    resolved_.optional = !resource.access.used || bound_.is_updated_late() || partially_bound();
    resolved_.in_array = bound_.declared.count > 1;
    if (has_sampler(type) && !add_sampler(descriptor)) return nullptr;
    if (type == VK_DESCRIPTOR_TYPE_SAMPLER ||
        (descriptor.object == nullptr && !descriptor.by_address))
      return &resolved_;
    const bool valid = is_image_descriptor(type) ? add_image(descriptor) : add_buffer(descriptor);
    return valid ? &resolved_ : nullptr;
  }

 private:
  bool partially_bound() const {
    return (bound_.declared.flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0;
  }

  // Throws for a single descriptor that the shader uses. Otherwise returns false, and the
  // descriptor is left out. Only a replay can tell whether the dispatch uses an element of an
  // array.
  bool refuse(const char* what, const std::string& unsupported_reason) const {
    if (!bound_.resource.access.used) return false;
    const View& view = resolved_.view;
    if (resolved_.in_array) {
      missing_.add(view, std::string("is not supported: its ") + what + " " + unsupported_reason);
      return false;
    }
    throw Error::could_not("the {} at {} {}, which is not supported", what,
                           binding_text(view.set, view.binding, view.element), unsupported_reason);
  }

  // Returns null if the object was destroyed after the descriptor was written, even if its handle
  // has been reused.
  template <typename Handle, typename Record>
  static std::shared_ptr<Record> find_if_current(const HandleMap<Handle, Record>& map, void* handle,
                                                 const Descriptor& descriptor) {
    auto record = map.share(static_cast<Handle>(handle));
    return record && record->created_at <= descriptor.written_at ? record : nullptr;
  }

  bool add_sampler(const Descriptor& descriptor) {
    const auto fixed = bound_.layout->immutable_samplers.find(resolved_.view.binding);
    const auto sampler = fixed != bound_.layout->immutable_samplers.end()
                             ? fixed->second.at(resolved_.view.element)
                             : find_if_current(device_.samplers, descriptor.sampler, descriptor);
    if (!sampler) return false;
    resolved_.view.sampler = {sampler, &sampler->info};
    return sampler->unsupported_reason.empty() || refuse("sampler", sampler->unsupported_reason);
  }

  bool add_buffer(const Descriptor& descriptor) {
    View& view = resolved_.view;
    std::shared_ptr<Buffer> buffer;
    uint64_t offset = descriptor.offset;
    uint64_t range = descriptor.range;
    view.format = descriptor.format;
    if (descriptor.by_address) {
      const BufferSpan found = addressed_.find(descriptor.offset, descriptor.range);
      buffer = found.buffer;
      offset = found.range.begin;
    } else if (!is_texel_descriptor(view.type)) {
      buffer = find_if_current(device_.buffers, descriptor.object, descriptor);
      if (view.element < bound_.dynamic_offsets.size())
        offset += bound_.dynamic_offsets[view.element];
    } else if (const auto texels =
                   find_if_current(device_.buffer_views, descriptor.object, descriptor)) {
      std::tie(buffer, view.format, offset, range) =
          std::tie(texels->buffer, texels->format, texels->offset, texels->range);
    }
    if (!buffer || !buffer->is_alive()) return false;
    if (buffer->unsupported_reason != nullptr) return refuse("buffer", buffer->unsupported_reason);
    if (!buffer->memory) return false;

    const uint64_t room = buffer->size_bytes - std::min(offset, buffer->size_bytes);
    const Format* format = is_texel_descriptor(view.type) ? find_format(view.format) : nullptr;
    if (is_texel_descriptor(view.type) && format == nullptr)
      return refuse("buffer", "has a format that vkreplay does not know");
    if (range == VK_WHOLE_SIZE) range = room - (format != nullptr ? room % format->block_bytes : 0);
    if (range == 0 || range > room) return refuse("buffer", "is smaller than the bound range");
    // Imported host memory cannot be kept alive, because the application can unmap it without
    // calling Vulkan.
    if (buffer->memory->imported &&
        (!bound_.resource.access.used || (partially_bound() && bound_.declared.count > 1)))
      return refuse("buffer", "is imported from the host and in a partially bound array");
    view.buffer_name = buffer->name;
    resolved_.span = {buffer, {offset, offset + range}};
    return true;
  }

  bool add_image(const Descriptor& descriptor) {
    const auto view = find_if_current(device_.image_views, descriptor.object, descriptor);
    // An image that the shader does not use may be in any layout, so it cannot be copied.
    if (!view || !bound_.resource.access.used) return false;
    if (!view->unsupported_reason.empty()) return refuse("image view", view->unsupported_reason);
    const Image& image = *view->image;
    if (!image.is_alive()) return false;
    if (image.unsupported_reason != nullptr) return refuse("image", image.unsupported_reason);
    if (find_format(view->format) == nullptr)
      return refuse("image view", "has a format that vkreplay does not know");
    // Vulkan allows copies of depth and stencil only on a graphics queue.
    if ((view->aspect & (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT)) != 0 &&
        !bound_.on_graphics_queue)
      return refuse("image", "holds depth or stencil and is used on a compute-only queue");
    // The copy needs a layout transition. An unused element of a partially bound array may be in
    // another layout than its descriptor says, and a transition from the wrong layout could corrupt
    // it.
    constexpr uint32_t kAttachment =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    if (partially_bound() && bound_.declared.count > 1 &&
        (!image.memory || image.last_layout != descriptor.layout ||
         (descriptor.layout != VK_IMAGE_LAYOUT_GENERAL && (image.info.usage & kAttachment) != 0)))
      return refuse(
          "image",
          "is in a partially bound array, and may be in another layout than its descriptor says");
    resolved_.view.format = view->format;
    resolved_.view.image_view = {view, &view->info};
    resolved_.view.buffer_name = image.name;
    resolved_.image_view = view;
    resolved_.layout = descriptor.layout;
    return true;
  }

  const Device& device_;
  const AddressedBuffers& addressed_;
  const BoundResource& bound_;
  MissingList& missing_;
  ResolvedDescriptor resolved_;
};

bool can_capture(VkDescriptorType type) {
  return is_buffer_descriptor(type) || is_texel_descriptor(type) || is_image_descriptor(type) ||
         has_sampler(type);
}

// The result may end early, where no later element was written.
std::vector<Descriptor> read_descriptors(const Device& device, const BoundResource& bound,
                                         ByteView bytes, Range elements) {
  const LayoutBinding& declared = bound.declared;
  if (declared.type == VK_DESCRIPTOR_TYPE_SAMPLER &&
      bound.layout->immutable_samplers.contains(declared.binding))
    return {elements.size(), make_descriptor(declared.type, nullptr, 1)};
  if (bound.set) return bound.set->read(declared.binding, elements);
  const uint64_t stride =
      binding_size_bytes(device.facts, *bound.layout, declared) / declared.count;
  bytes = bytes.first(std::min<uint64_t>(elements.end * stride, bytes.size()));
  return device.descriptor_decoder.decode(
      device.facts, *bound.layout, declared,
      bytes.subspan(std::min<uint64_t>(elements.begin * stride, bytes.size())));
}

}  // namespace

void MissingList::add(uint32_t set, uint32_t binding, Range elements, const std::string& reason) {
  std::vector<Range>& ranges = elements_[{set, binding, reason}];
  if (!ranges.empty() && ranges.back().end == elements.begin)
    ranges.back().end = elements.end;
  else
    ranges.push_back(elements);
}

void MissingList::add(const MissingList& other) {
  for (const auto& [key, ranges] : other.elements_)
    std::ranges::copy(ranges, std::back_inserter(elements_[key]));
}

void MissingList::append_to(std::vector<MissingDescriptors>& all) const {
  for (const auto& [key, unsorted] : elements_) {
    std::vector<Range> ranges = unsorted;
    std::ranges::sort(ranges, {}, &Range::begin);
    RangeSet elements;
    for (const Range& range : ranges) elements.add(range);
    const auto& [set, binding, reason] = key;
    all.push_back({set, binding, elements.coarsened(kMaxMissingRanges), reason});
  }
}

AddressedBuffers::AddressedBuffers(const Device& device) : buffers_(device.buffers.all()) {
  std::erase_if(buffers_,
                [](const auto& buffer) { return buffer->address == 0 || !buffer->is_alive(); });
  std::ranges::sort(buffers_, {}, [](const auto& buffer) { return buffer->created_at; });
  for (size_t i = 0; i < buffers_.size(); ++i)
    map_.add(i, buffers_[i]->address, buffers_[i]->size_bytes);
}

BufferSpan AddressedBuffers::find(uint64_t address, uint64_t size_bytes) const {
  const auto place = map_.find(address);
  if (!place) return {};
  const std::shared_ptr<Buffer>& found = buffers_[place->buffer];
  return {found,
          {place->offset, place->offset + std::min(size_bytes, found->size_bytes - place->offset)}};
}

void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             ByteView bytes, Range elements, MissingList& missing,
             const std::function<void(ResolvedDescriptor&)>& visit) {
  // A heap is read in pieces, so that it is never in memory twice.
  constexpr uint64_t kPieceSize = 4096;
  const spirv::Resource& resource = bound.resource;
  const LayoutBinding& declared = bound.declared;
  const bool is_mutable = declared.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT;
  if (const VkDescriptorType type = is_mutable ? resource.type : declared.type;
      !can_capture(type)) {
    if (!resource.access.used) return;
    throw Error::could_not("{} is a {}, which is not supported", bound.where(),
                           enum_name("VkDescriptorType", type));
  }
  Resolver resolver(device, addressed, bound, missing);
  const uint64_t end = std::min(elements.end, bound.count());
  for (uint64_t first = elements.begin; first < end; first += kPieceSize) {
    const std::vector<Descriptor> piece =
        read_descriptors(device, bound, bytes, {first, std::min(first + kPieceSize, end)});
    for (size_t i = 0; i < piece.size(); ++i) {
      const Descriptor& descriptor = piece[i];
      // The shader cannot use a mutable descriptor whose current type is not one that it declares.
      const bool fits = !is_mutable || resource.all_types.contains(descriptor.type) ||
                        descriptor.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
      if (descriptor.written_at == 0 || !fits || !can_capture(descriptor.type)) continue;
      if (ResolvedDescriptor* resolved = resolver.resolve(descriptor, first + i)) visit(*resolved);
    }
  }
}

void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             ByteView bytes, Resolution& out) {
  resolve(device, addressed, bound, bytes, {0, bound.count()}, out.missing,
          [&](ResolvedDescriptor& resolved) { out.descriptors.push_back(std::move(resolved)); });
}

ResolvedDescriptor resolve_inline_block(const BoundResource& bound, ByteView data) {
  ResolvedDescriptor resolved{{bound.resource.set, bound.resource.binding, 0, bound.declared.type}};
  resolved.view.data.assign(data.begin(), data.end());
  resolved.view.holds_addresses = bound.resource.holds_addresses;
  return resolved;
}

}  // namespace vkr::layer
