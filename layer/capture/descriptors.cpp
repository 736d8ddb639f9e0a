#include "layer/capture/descriptors.h"

#include <algorithm>

#include "common/vulkan/tables.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

class Resolver {
 public:
  Resolver(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound)
      : device_(device), addressed_(addressed), bound_(bound) {}

  // Returns nothing if the descriptor is stale.
  std::optional<ResolvedDescriptor> resolve(const Descriptor& descriptor, uint32_t element) {
    const spirv::Resource& resource = bound_.resource;
    const VkDescriptorType type = descriptor.type;
    resolved_ = {{resource.set, resource.binding, element, type}};
    resolved_.view.holds_addresses = resource.holds_addresses;
    resolved_.writable = resource.access.written && is_writable_descriptor(type);
    resolved_.optional = !resource.access.used || bound_.is_updated_late() || partially_bound();
    if (has_sampler(type) && !add_sampler(descriptor)) return std::nullopt;
    if (type == VK_DESCRIPTOR_TYPE_SAMPLER ||
        (descriptor.object == nullptr && !descriptor.by_address))
      return resolved_;
    const bool valid = is_image_descriptor(type) ? add_image(descriptor) : add_buffer(descriptor);
    return valid ? std::optional(std::move(resolved_)) : std::nullopt;
  }

 private:
  bool partially_bound() const {
    return (bound_.declared.flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0;
  }

  // Throws if the shader uses the binding. Otherwise returns false, and the descriptor is left out.
  bool refuse(const char* what, const std::string& unsupported_reason) const {
    if (!bound_.resource.access.used) return false;
    const View& view = resolved_.view;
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
    const Format* format = find_format(view.format);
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
  ResolvedDescriptor resolved_;
};

bool can_capture(VkDescriptorType type) {
  return is_buffer_descriptor(type) || is_texel_descriptor(type) || is_image_descriptor(type) ||
         has_sampler(type);
}

}  // namespace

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
             std::vector<Descriptor> descriptors, std::vector<ResolvedDescriptor>& out) {
  const spirv::Resource& resource = bound.resource;
  const LayoutBinding& declared = bound.declared;
  const bool is_mutable = declared.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT;
  if (const VkDescriptorType type = is_mutable ? resource.type : declared.type;
      !can_capture(type)) {
    if (!resource.access.used) return;
    throw Error::could_not("{} is a {}, which is not supported", bound.where(),
                           enum_name("VkDescriptorType", type));
  }
  if (declared.type == VK_DESCRIPTOR_TYPE_SAMPLER &&
      bound.layout->immutable_samplers.contains(declared.binding))
    descriptors.assign(declared.count, make_descriptor(declared.type, nullptr, 1));
  if (resource.count > 0 && descriptors.size() > resource.count) descriptors.resize(resource.count);

  Resolver resolver(device, addressed, bound);
  for (uint32_t element = 0; element < descriptors.size(); ++element) {
    const Descriptor& descriptor = descriptors[element];
    // The shader cannot use a mutable descriptor whose current type is not one that it declares.
    const bool fits = !is_mutable || resource.all_types.contains(descriptor.type) ||
                      descriptor.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    if (descriptor.written_at == 0 || !fits || !can_capture(descriptor.type)) continue;
    if (std::optional<ResolvedDescriptor> resolved = resolver.resolve(descriptor, element))
      out.push_back(std::move(*resolved));
  }
}

ResolvedDescriptor resolve_inline_block(const BoundResource& bound, ByteView data) {
  ResolvedDescriptor resolved{{bound.resource.set, bound.resource.binding, 0, bound.declared.type}};
  resolved.view.data.assign(data.begin(), data.end());
  resolved.view.holds_addresses = bound.resource.holds_addresses;
  return resolved;
}

}  // namespace vkr::layer
