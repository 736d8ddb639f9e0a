// From descriptors to the memory that they refer to. All of it needs Device::buffer_mutex held.
#pragma once

#include "common/base/addresses.h"
#include "layer/descriptor_set.h"

namespace vkr::layer {

struct Device;

// Bytes of a buffer.
struct Span {
  std::shared_ptr<Buffer> buffer;
  Range range;

  Range in_memory() const {
    return {buffer->memory_offset + range.begin, buffer->memory_offset + range.end};
  }
};

// A descriptor, resolved: its view lacks only the place in a region.
struct Source {
  View view;
  Span span;
  std::shared_ptr<const ImageView> image_view;
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  bool writable = false;
  bool optional = false;  // The dispatch may not use it, so the application may destroy it.
};

// The buffers that have device addresses.
class AddressedBuffers {
 public:
  AddressedBuffers() = default;
  explicit AddressedBuffers(const Device& device);

  const AddressMap& map() const { return map_; }
  const std::shared_ptr<Buffer>& buffer(size_t index) const { return buffers_[index]; }
  // Cut at the buffer's end. Without a buffer if none is at the address.
  Span find(uint64_t address, uint64_t size_bytes) const;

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
  Span codes;  // In place of a set: its part of a descriptor buffer.
  bool on_graphics_queue = true;

  std::string where() const { return binding_text(resource.set, resource.binding); }
  bool is_inline() const { return declared.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK; }
  // It may still be written after the dispatch is recorded.
  bool is_late() const {
    return resource.access.used && (codes.buffer || (declared.flags & kLateBindingFlags) != 0);
  }
};

// Those of `descriptors` that are valid. Throws, naming the obstacle, if one that the shader may
// use cannot be captured, or if there is none and there must be.
void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             std::vector<Descriptor> descriptors, std::vector<Source>& sources);
Source inline_source(const BoundResource& bound, ByteView data);

}  // namespace vkr::layer
