// Resolves descriptors to the buffer ranges and images that they refer to. The caller of any
// function here must hold Device::resource_mutex.
#pragma once

#include "common/base/addresses.h"
#include "layer/state/descriptor_set.h"

namespace vkr::layer {

struct Device;

// A range of bytes in a buffer.
struct BufferSpan {
  std::shared_ptr<Buffer> buffer;
  Range range;

  Range in_memory() const {
    return {buffer->memory_offset + range.begin, buffer->memory_offset + range.end};
  }
};

// A descriptor and the resource that it refers to. `view` is complete except for its region and
// range.
struct ResolvedDescriptor {
  View view;
  BufferSpan span;
  std::shared_ptr<const ImageView> image_view;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  bool writable = false;
  // The dispatch might not use the resource, so the application is allowed to destroy it.
  bool optional = false;
};

// The buffers that have device addresses, searchable by address.
class AddressedBuffers {
 public:
  AddressedBuffers() = default;
  explicit AddressedBuffers(const Device& device);

  const AddressMap& map() const { return map_; }
  const std::shared_ptr<Buffer>& buffer(size_t index) const { return buffers_[index]; }
  // The result ends at the end of the buffer at the latest. Its buffer is null if no buffer
  // contains the address.
  BufferSpan find(uint64_t address, uint64_t size_bytes) const;

 private:
  std::vector<std::shared_ptr<Buffer>> buffers_;
  AddressMap map_;
};

// A binding that the shader declares, and what is bound there.
struct BoundResource {
  spirv::Resource resource;
  LayoutBinding declared;
  std::shared_ptr<const IndexedLayout> layout;
  std::shared_ptr<DescriptorSet> set;
  std::vector<uint64_t> dynamic_offsets;
  // With a descriptor buffer there is no set, and this is the binding's part of that buffer.
  BufferSpan descriptor_bytes;
  bool on_graphics_queue = true;

  std::string where() const { return binding_text(resource.set, resource.binding); }
  bool is_inline() const { return declared.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK; }
  // Whether the shader uses the binding and it may still be written after the dispatch is recorded.
  bool is_updated_late() const {
    return resource.access.used &&
           (descriptor_bytes.buffer || (declared.flags & kLateBindingFlags) != 0);
  }
};

// Appends the valid ones of `descriptors` to `out`. Throws an error that gives the reason if one
// that the shader may use cannot be captured, or if the binding needs a valid descriptor and has
// none.
void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             std::vector<Descriptor> descriptors, std::vector<ResolvedDescriptor>& out);
ResolvedDescriptor resolve_inline_block(const BoundResource& bound, ByteView data);

}  // namespace vkr::layer
