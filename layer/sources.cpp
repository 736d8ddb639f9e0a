#include "layer/sources.h"

#include <algorithm>

#include "common/vulkan/tables.h"
#include "layer/device.h"

namespace vkr::layer {
namespace {

class Resolver {
 public:
  Resolver(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound)
      : device_(device), addressed_(addressed), bound_(bound) {}

  // Nothing for a descriptor that is stale.
  std::optional<Source> resolve(const Descriptor& descriptor, uint32_t element) {
    const spirv::Resource& resource = bound_.resource;
    const VkDescriptorType type = descriptor.type;
    source_ = {{resource.set, resource.binding, element, type}};
    source_.view.holds_addresses = resource.holds_addresses;
    source_.writable = resource.access.written && is_writable_descriptor(type);
    source_.optional = !resource.access.used || bound_.is_late() || partially_bound();
    if (has_sampler(type) && !add_sampler(descriptor)) return std::nullopt;
    if (type == VK_DESCRIPTOR_TYPE_SAMPLER ||
        (descriptor.object == nullptr && !descriptor.by_address))
      return source_;
    const bool valid = is_image_descriptor(type) ? add_image(descriptor) : add_buffer(descriptor);
    return valid ? std::optional(std::move(source_)) : std::nullopt;
  }

 private:
  bool partially_bound() const {
    return (bound_.declared.flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) != 0;
  }

  // Returns false, for a binding that the shader does not use.
  bool refuse(const char* what, const std::string& obstacle) const {
    if (!bound_.resource.access.used) return false;
    const View& view = source_.view;
    throw Error::could_not("the {} at {} {}, which is not supported", what,
                           binding_text(view.set, view.binding, view.element), obstacle);
  }

  template <typename Handle, typename Record>
  static std::shared_ptr<Record> current(const HandleMap<Handle, Record>& map, void* handle,
                                         const Descriptor& descriptor) {
    auto record = map.share(static_cast<Handle>(handle));
    return record && record->created_at <= descriptor.written_at ? record : nullptr;
  }

  bool add_sampler(const Descriptor& descriptor) {
    const auto fixed = bound_.layout->immutable_samplers.find(source_.view.binding);
    const auto sampler = fixed != bound_.layout->immutable_samplers.end()
                             ? fixed->second.at(source_.view.element)
                             : current(device_.samplers, descriptor.sampler, descriptor);
    if (!sampler) return false;
    source_.view.sampler = {sampler, &sampler->info};
    return sampler->obstacle.empty() || refuse("sampler", sampler->obstacle);
  }

  bool add_buffer(const Descriptor& descriptor) {
    View& view = source_.view;
    std::shared_ptr<Buffer> buffer;
    uint64_t offset = descriptor.offset;
    uint64_t range = descriptor.range;
    view.format = descriptor.format;
    if (descriptor.by_address) {
      const Span found = addressed_.find(descriptor.offset, descriptor.range);
      buffer = found.buffer;
      offset = found.range.begin;
    } else if (!is_texel_descriptor(view.type)) {
      buffer = current(device_.buffers, descriptor.object, descriptor);
      if (view.element < bound_.dynamic_offsets.size())
        offset += bound_.dynamic_offsets[view.element];
    } else if (const auto texels = current(device_.buffer_views, descriptor.object, descriptor)) {
      std::tie(buffer, view.format, offset, range) =
          std::tie(texels->buffer, texels->format, texels->offset, texels->range);
    }
    if (!buffer || !buffer->is_alive()) return false;
    if (buffer->obstacle != nullptr) return refuse("buffer", buffer->obstacle);
    if (!buffer->memory) return false;

    const uint64_t room = buffer->size_bytes - std::min(offset, buffer->size_bytes);
    const Format* format = find_format(view.format);
    if (is_texel_descriptor(view.type) && format == nullptr)
      return refuse("buffer", "has a format that we do not know");
    if (range == VK_WHOLE_SIZE) range = room - (format != nullptr ? room % format->block_bytes : 0);
    if (range == 0 || range > room) return refuse("buffer", "is smaller than the bound range");
    // No loan can keep the application from unmapping what it imported.
    if (buffer->memory->imported &&
        (!bound_.resource.access.used || (partially_bound() && bound_.declared.count > 1)))
      return refuse("buffer", "is imported from the host and in a partially bound array");
    view.buffer_name = buffer->name;
    source_.span = {buffer, {offset, offset + range}};
    return true;
  }

  bool add_image(const Descriptor& descriptor) {
    const auto view = current(device_.image_views, descriptor.object, descriptor);
    // One that is not used may be in any layout.
    if (!view || !bound_.resource.access.used) return false;
    if (!view->obstacle.empty()) return refuse("image view", view->obstacle);
    const Image& image = *view->image;
    if (!image.is_alive()) return false;
    if (image.obstacle != nullptr) return refuse("image", image.obstacle);
    if (find_format(view->format) == nullptr)
      return refuse("image view", "has a format that we do not know");
    // Vulkan allows the copy only on a queue that draws.
    if ((view->aspect & (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT)) != 0 &&
        !bound_.on_graphics_queue)
      return refuse("image", "holds depth or stencil and is used on a compute-only queue");
    // Copying takes a change of layout, and one from a layout that the image is not in would harm
    // it.
    constexpr uint32_t kAttachment =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    if (partially_bound() && bound_.declared.count > 1 &&
        (!image.memory || image.last_layout != descriptor.layout ||
         (descriptor.layout != VK_IMAGE_LAYOUT_GENERAL && (image.info.usage & kAttachment) != 0)))
      return refuse(
          "image",
          "is in a partially bound array, and may be in another layout than its descriptor says");
    source_.view.format = view->format;
    source_.view.image_view = {view, &view->info};
    source_.view.buffer_name = image.name;
    source_.image_view = view;
    source_.layout = descriptor.layout;
    return true;
  }

  const Device& device_;
  const AddressedBuffers& addressed_;
  const BoundResource& bound_;
  Source source_;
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

Span AddressedBuffers::find(uint64_t address, uint64_t size_bytes) const {
  const auto place = map_.find(address);
  if (!place) return {};
  const std::shared_ptr<Buffer>& found = buffers_[place->buffer];
  return {found,
          {place->offset, place->offset + std::min(size_bytes, found->size_bytes - place->offset)}};
}

void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             std::vector<Descriptor> descriptors, std::vector<Source>& sources) {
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

  const size_t size_before = sources.size();
  Resolver resolver(device, addressed, bound);
  for (uint32_t element = 0; element < descriptors.size(); ++element) {
    const Descriptor& descriptor = descriptors[element];
    // The shader cannot use a mutable descriptor that has another type than it declares.
    const bool fits = !is_mutable || resource.all_types.contains(descriptor.type) ||
                      descriptor.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    if (descriptor.written_at == 0 || !fits || !can_capture(descriptor.type)) continue;
    if (std::optional<Source> source = resolver.resolve(descriptor, element))
      sources.push_back(std::move(*source));
  }
  if (resource.access.used && sources.size() == size_before &&
      (declared.flags & VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT) == 0)
    throw Error::could_not("its shader uses {}, which was never written or whose buffer is gone",
                           bound.where());
}

Source inline_source(const BoundResource& bound, ByteView data) {
  Source source{{bound.resource.set, bound.resource.binding, 0, bound.declared.type}};
  source.view.data.assign(data.begin(), data.end());
  source.view.holds_addresses = bound.resource.holds_addresses;
  return source;
}

}  // namespace vkr::layer
