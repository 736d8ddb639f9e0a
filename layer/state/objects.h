// The layer's records of the application's memory, buffers, images, samplers and pipelines.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/format/keys.h"
#include "common/spirv/address_layout.h"
#include "common/spirv/interface.h"

namespace vkr::layer {

// Only layer/replace/ looks inside them. A Pipeline holds its replacements so that a
// dispatch needs no look-up to find them, and so that they are destroyed with it.
class Replacements;

struct Shape;

// Delays the destruction of one of the application's objects. An application may destroy a resource
// that a dispatch does not use, while the layer's copy commands still read it. If it does so while
// a KeepAlive exists, the hook stores the driver call in `destroy`, and the call is made when the
// last reference to the KeepAlive is released.
struct KeepAlive {
  std::function<void()> destroy;
  ~KeepAlive() {
    if (destroy) destroy();
  }
};

// An object whose destruction the layer can delay. Device::resource_mutex guards these members, and
// also the names and memory bindings of buffers and images.
struct Retainable {
  std::shared_ptr<KeepAlive> retain() const;

  mutable std::weak_ptr<KeepAlive> keep_alive;
  mutable bool destroyed = false;  // The application has destroyed it.
};

struct Memory : Retainable {
  uint32_t type = 0;
  bool imported = false;
  uint64_t created_at = 0;  // A value of Device::clock.
  VkDeviceMemory handle = VK_NULL_HANDLE;
  const uint8_t* mapped = nullptr;
  Range mapped_range;
  bool starts_undefined = false;  // Set only under Watch::marks_unwritten.
};

// A buffer or an image, and the memory that it is bound to.
struct MemoryResource : Retainable {
  uint64_t size_bytes = 0;
  uint64_t created_at = 0;  // A value of Device::clock.
  // Null if the layer can copy from it. Otherwise the end of a sentence, such as "is sparse".
  const char* unsupported_reason = nullptr;
  std::shared_ptr<Memory> memory;  // Null until it is bound, and for a swapchain image.
  uint64_t memory_offset = 0;
  std::string name;

  bool is_alive() const { return !destroyed && !(memory && memory->destroyed); }
};

constexpr uint64_t kShaderBufferUsage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
    VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
constexpr uint64_t kDescriptorBufferUsage = VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT |
                                            VK_BUFFER_USAGE_SAMPLER_DESCRIPTOR_BUFFER_BIT_EXT;

struct Buffer : MemoryResource {
  VkBuffer handle = VK_NULL_HANDLE;
  uint64_t usage = 0;
  uint64_t address = 0;
};

struct Image : MemoryResource {
  VkImage handle = VK_NULL_HANDLE;
  ImageInfo info;
  // The new layout in the last recorded transition of any part of the image. This is only a hint,
  // because command buffers may run in another order.
  std::atomic<VkImageLayout> last_layout = VK_IMAGE_LAYOUT_UNDEFINED;
};

struct BufferView {
  std::shared_ptr<Buffer> buffer;
  VkFormat format = VK_FORMAT_UNDEFINED;
  uint64_t offset = 0;
  uint64_t range = 0;
  uint64_t created_at = 0;
};

struct ImageView {
  std::shared_ptr<Image> image;
  VkFormat format = VK_FORMAT_UNDEFINED;
  uint32_t aspect = 0;
  ImageViewInfo info;
  std::string unsupported_reason;
  uint64_t created_at = 0;
};

struct Sampler {
  SamplerInfo info;
  std::string unsupported_reason;
  uint64_t created_at = 0;
};

struct Swapchain {
  ImageInfo info;
  const char* unsupported_reason = nullptr;
  std::vector<VkImage> images;
};

struct ShaderCode {
  explicit ShaderCode(std::span<const uint32_t> code)
      : words(code.begin(), code.end()), hash(short_hash(bytes_of(words))) {}
  Words words;
  std::string hash;
};

// A descriptor set layout, with the tables that the layer needs to find a descriptor in a set.
struct IndexedLayout : SetLayout {
  explicit IndexedLayout(SetLayout layout);

  // Where each binding starts in one array of all the set's descriptors, and in one array of all
  // its inline uniform bytes. The last element of each is the total.
  std::vector<uint64_t> starts;
  std::vector<uint64_t> inline_starts;
  // Whether the layer reads the set after a dispatch is recorded: it has update-after-bind bindings
  // or a heap.
  bool is_read_late = false;
  // The keys of these three maps are binding numbers.
  std::map<uint32_t, std::vector<std::shared_ptr<const Sampler>>> immutable_samplers;
  std::map<uint32_t, std::vector<VkDescriptorType>> mutable_types;
  // Where the binding starts in a descriptor buffer.
  std::map<uint32_t, uint64_t> buffer_offsets;
};

struct PipelineLayout : Retainable {
  std::vector<std::shared_ptr<const IndexedLayout>> sets;  // Some may be null.
  uint32_t push_bytes = 0;
  VkPipelineLayout handle = VK_NULL_HANDLE;
  std::vector<VkPushConstantRange> push_ranges;
};

// A compute pipeline, or a compute shader object.
struct Pipeline {
  // Returns the shader's interface, which the first call reads from the SPIR-V. Throws if it cannot
  // be read.
  const spirv::Interface& interface();
  // The same, but returns null if there is no SPIR-V or it cannot be read.
  const spirv::Interface* readable_interface();
  // The first call reads it from the SPIR-V.
  const spirv::AddressLayout& address_layout();
  // Without a debug name, it has the name that its code gives. That may be empty too.
  std::string name_for(const std::string& debug_name = "") const;
  // The caller must hold `mutex`.
  PipelineKey key() const { return {name, code ? code->hash : "", state}; }

  // A cache of entries of `shapes` that can be read without the lock.
  std::array<std::atomic<Shape*>, 8> recent_shapes{};
  VkPipeline handle = VK_NULL_HANDLE;
  void* shader_object = nullptr;
  std::shared_ptr<Replacements> replacements;  // Null if its shader has no rule.
  std::shared_ptr<const ShaderCode> code;
  std::shared_ptr<const PipelineLayout> layout;
  PipelineState state;
  std::string unsupported_reason;  // Why its dispatches cannot be captured; empty if they can.
  std::vector<std::string> notes;

  std::mutex mutex;  // Guards `name` and `shapes`.
  std::string name;
  std::map<Groups, Shape*> shapes;

  std::once_flag interface_read;
  std::shared_ptr<const spirv::Interface> interface_found;
  std::string interface_error;
  std::once_flag address_layout_read;
  spirv::AddressLayout address_layout_found;
};

}  // namespace vkr::layer
