// Our records of the application's memory, buffers, images and pipelines.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/format/capture.h"
#include "common/spirv/interface.h"

namespace vkr::layer {

struct Replacement;
struct Shape;

// The application may destroy what a dispatch does not use, even though our copies read it.
// While a loan is held, that destruction waits.
struct Loan {
  std::function<void()> destroy;
  ~Loan() {
    if (destroy) destroy();
  }
};

// Guarded by Device::buffer_mutex, as are the names and the memory of buffers and images.
struct Lendable {
  std::shared_ptr<Loan> borrow() const;

  mutable std::weak_ptr<Loan> loan;
  mutable bool gone = false;  // The application has destroyed it.
};

struct Memory : Lendable {
  uint32_t type = 0;
  bool imported = false;
  uint64_t created_at = 0;  // By Device::clock.
  const uint8_t* mapped = nullptr;
  Range mapped_range;
};

// A buffer or an image.
struct Occupant : Lendable {
  uint64_t size_bytes = 0;
  uint64_t created_at = 0;         // By Device::clock.
  const char* obstacle = nullptr;  // Why we cannot copy from it: "is sparse".
  std::shared_ptr<Memory> memory;  // Null for an image of a swapchain.
  uint64_t memory_offset = 0;
  std::string name;

  bool is_alive() const { return !gone && !(memory && memory->gone); }
};

constexpr uint64_t kShaderBufferUsage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
    VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
constexpr uint64_t kDescriptorBufferUsage = VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT |
                                            VK_BUFFER_USAGE_SAMPLER_DESCRIPTOR_BUFFER_BIT_EXT;

struct Buffer : Occupant {
  VkBuffer handle = VK_NULL_HANDLE;
  uint64_t usage = 0;
  uint64_t address = 0;
};

struct Image : Occupant {
  VkImage handle = VK_NULL_HANDLE;
  ImageInfo info;
  // From the barrier that was recorded last, on any part of it: only a hint.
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
  std::string obstacle;
  uint64_t created_at = 0;
};

struct Sampler {
  SamplerInfo info;
  std::string obstacle;
  uint64_t created_at = 0;
};

struct Swapchain {
  ImageInfo info;
  const char* obstacle = nullptr;
  std::vector<VkImage> images;
};

struct ShaderCode {
  explicit ShaderCode(std::span<const uint32_t> code)
      : words(code.begin(), code.end()), hash(short_hash(bytes_of(words))) {}
  Words words;
  std::string hash;
};

// A set's layout, with what else we need of it.
struct IndexedLayout : SetLayout {
  explicit IndexedLayout(SetLayout layout);

  // For each binding, and then the total: its place in one array of all descriptors, and in one of
  // all bytes of inline uniform blocks.
  std::vector<uint64_t> starts;
  std::vector<uint64_t> inline_starts;
  bool updated_after_bind = false;
  // These three by binding.
  std::map<uint32_t, std::vector<std::shared_ptr<const Sampler>>> immutable_samplers;
  std::map<uint32_t, std::vector<VkDescriptorType>> mutable_types;
  std::map<uint32_t, uint64_t> buffer_offsets;  // In a descriptor buffer.
};

struct PipelineLayout : Lendable {
  std::vector<std::shared_ptr<const IndexedLayout>> sets;  // Some may be null.
  uint32_t push_bytes = 0;
  VkPipelineLayout handle = VK_NULL_HANDLE;
  std::vector<VkPushConstantRange> push_ranges;
};

struct Pipeline {
  // Reads the SPIR-V when first called. Throws if it cannot be read.
  const spirv::Interface& interface();
  // Null in that case, and without SPIR-V.
  const spirv::Interface* readable_interface();

  // Some of `shapes`, to find without the lock.
  std::array<std::atomic<Shape*>, 8> recent_shapes{};
  VkPipeline handle = VK_NULL_HANDLE;
  std::vector<std::shared_ptr<Replacement>> replacements;
  std::shared_ptr<const ShaderCode> code;
  std::shared_ptr<const PipelineLayout> layout;
  PipelineState state;
  std::string obstacle;  // Why its dispatches cannot be captured.
  std::vector<std::string> notes;

  std::mutex mutex;  // For what follows.
  std::string name;
  std::map<Groups, Shape*> shapes;

  std::once_flag interface_read;
  std::optional<spirv::Interface> interface_found;
  std::string interface_error;
};

}  // namespace vkr::layer
