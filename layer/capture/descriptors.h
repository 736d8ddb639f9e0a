// Resolves descriptors to the buffer ranges and images that they refer to. The caller of any
// function here must hold Device::resource_mutex.
#pragma once

#include "common/base/addresses.h"
#include "common/spirv/descriptor_indices.h"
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
  // It is an element of an array, so the capture can go on without it.
  bool in_array = false;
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

// The elements of a binding that a dispatch can use, and those that it can write through.
struct Reach {
  spirv::Indices used;
  RangeSet written;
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
  Reach reach;

  std::string where() const { return binding_text(resource.set, resource.binding); }
  bool is_inline() const { return declared.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK; }
  // The number of descriptors that both the layout and the shader declare.
  uint64_t count() const {
    return std::min<uint64_t>(
        {declared.count, kMaxDescriptors, resource.count > 0 ? resource.count : kMaxDescriptors});
  }
  // Whether the shader uses the binding and it may still be written after the dispatch is recorded.
  bool is_updated_late() const {
    return resource.access.used &&
           (descriptor_bytes.buffer || (declared.flags & kLateBindingFlags) != 0);
  }
};

// The descriptors that a capture lacks, grouped by their binding and the reason.
class MissingList {
 public:
  void add(uint32_t set, uint32_t binding, Range elements, const std::string& reason);
  void add(const View& view, const std::string& reason) {
    add(view.set, view.binding, {view.element, view.element + 1ULL}, reason);
  }
  void add(const MissingList& other);
  bool empty() const { return elements_.empty(); }
  void append_to(std::vector<MissingDescriptors>& all) const;

 private:
  std::map<std::tuple<uint32_t, uint32_t, std::string>, std::vector<Range>> elements_;
};

// Descriptors that were resolved, and those that cannot be captured.
struct Resolution {
  std::vector<ResolvedDescriptor> descriptors;
  MissingList missing;
};

// Passes each valid descriptor among `elements` to `visit`, which may move from it. With a
// descriptor buffer, `bytes` are the contents of `bound.descriptor_bytes`. An element of an array
// that cannot be captured is added to `missing`. For a single descriptor, the reason is thrown.
void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             ByteView bytes, Range elements, MissingList& missing,
             const std::function<void(ResolvedDescriptor&)>& visit);
// Adds all the descriptors of the binding to `out`.
void resolve(const Device& device, const AddressedBuffers& addressed, const BoundResource& bound,
             ByteView bytes, Resolution& out);
ResolvedDescriptor resolve_inline_block(const BoundResource& bound, ByteView data);

}  // namespace vkr::layer
