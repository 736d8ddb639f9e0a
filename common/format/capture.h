// One captured dispatch, as plain data. docs/capture-format.md describes it on disk.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/range_set.h"
#include "common/format/image.h"
#include "common/json/json_fwd.h"
#include "common/spirv/addressed_set.h"

namespace vkr {

constexpr uint64_t kCaptureVersion = 1;
constexpr uint64_t kMaxExtentBytes = 16 << 20;
constexpr uint64_t kMaxCaptureBytes = 64ULL << 30;
constexpr uint64_t kMaxShaderBytes = 512 << 20;
constexpr uint32_t kMaxSets = 64;
constexpr uint32_t kMaxDescriptors = 1 << 21;
constexpr uint32_t kMaxPushBytes = 1 << 16;

using Groups = std::array<uint32_t, 3>;

struct ApplicationInfo {
  std::string program;
  std::string name;
  std::string engine;
  uint32_t api_version = VK_API_VERSION_1_0;
  // The variables that chose or configured the driver. Shown, and never applied.
  std::map<std::string, std::string> environment;
};

struct DeviceInfo {
  std::string name;
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  uint32_t api_version = VK_API_VERSION_1_0;
  std::string driver_name;
  std::string driver_info;
  uint32_t driver_version = 0;
  std::vector<std::string> extensions;
  std::set<std::string> features;  // "Struct.member", as the application enabled them.
};

// The members of VkPipelineRobustnessCreateInfo.
struct Robustness {
  uint32_t storage_buffers = 0;
  uint32_t uniform_buffers = 0;
  uint32_t images = 0;

  auto operator<=>(const Robustness&) const = default;
};

// How the SPIR-V is made into a pipeline.
struct PipelineState {
  std::string entry_point = "main";
  uint64_t flags = 0;  // VkPipelineCreateFlags2
  uint32_t stage_flags = 0;
  uint32_t required_subgroup_size = 0;  // 0: the driver chooses.
  std::optional<Robustness> robustness;
  std::map<uint32_t, Bytes> specialization;

  auto operator<=>(const PipelineState&) const = default;
};

struct LayoutBinding {
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  uint32_t count = 0;
  uint32_t flags = 0;
  bool operator==(const LayoutBinding&) const = default;
};

struct SetLayout {
  uint32_t flags = 0;
  std::vector<LayoutBinding> bindings;  // Sorted by binding.

  const LayoutBinding* find(uint32_t binding) const;
};

// Some bytes of a region, held by the blob of that hash.
struct Extent {
  Range range;
  std::string blob;
  bool operator==(const Extent&) const = default;
};

// Which bytes the dispatch wrote when the capture was proved.
struct WrittenDigest {
  uint64_t size_bytes = 0;
  std::string hash;
  bool operator==(const WrittenDigest&) const = default;
};

// A stretch of one of the application's allocations. Views that overlapped share a region.
struct Region {
  uint64_t size_bytes = 0;
  uint64_t allocation_offset = 0;
  uint32_t memory_type = 0;
  uint32_t memory_properties = 0;
  uint64_t heap_size_bytes = 0;
  bool imported = false;
  uint64_t buffer_usage = 0;  // VkBufferUsageFlags2
  std::vector<Extent> before;
  std::vector<Extent> after;
  std::optional<WrittenDigest> written;
  std::shared_ptr<const ImageInfo> image;  // If the region holds an image's texels.

  // Those of `after` that `before` does not have.
  std::vector<Extent> changes() const;
};

// One descriptor.
struct View {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t element = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  std::optional<uint32_t> region;
  Range range;  // In the region, with any dynamic offset applied.
  std::string buffer_name;
  VkFormat format = VK_FORMAT_UNDEFINED;  // Of an image's view, or of a texel buffer.
  std::shared_ptr<const ImageViewInfo> image_view;
  std::shared_ptr<const SamplerInfo> sampler;
  Bytes data;            // Of an inline uniform block.
  uint64_t address = 0;  // In kAddressedSet: that of its first byte in the application.
  bool holds_addresses = false;

  bool is_null() const {
    return !region && type != VK_DESCRIPTOR_TYPE_SAMPLER &&
           type != VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
  }
};

// Memory that an earlier dispatch used, and that none has used since.
struct Touch {
  std::optional<uint32_t> view;  // One of the capture's; else it is other memory.
  uint64_t size_bytes = 0;
  bool written = false;

  bool operator==(const Touch&) const = default;
};
// What is in the caches when the dispatch starts: the dispatches before it, the latest first.
using CacheHistory = std::vector<std::vector<Touch>>;
// Twice the largest cache there is, AMD's Infinity Cache. Vulkan does not tell a cache's size.
constexpr uint64_t kEvictingBytes = 256 << 20;
constexpr size_t kMaxTouches = 1024;

// The dispatch and those like it, as the application ran them.
struct InApplication {
  uint64_t count = 0;
  std::optional<double> median_ns;
  double spread = 0;
  // Of the time of all dispatches, if the application ran to its end: theirs, and that of all
  // dispatches of the shader.
  std::optional<double> share;
  std::optional<double> shader_share;
};

// The family of the queue that ran the dispatch.
struct QueueInfo {
  uint32_t family = 0;
  bool graphics = true;  // It also draws.
};

struct Capture {
  std::string name;    // The pipeline's debug name; may be empty.
  std::string shader;  // short_hash of the SPIR-V.
  Groups groups{};
  Groups base_group{};
  std::vector<std::string> labels;  // Outermost first.
  uint64_t occurrence = 0;
  // `before` has only what the dispatch needs, and `after` only what it writes.
  bool trimmed = false;
  bool outputs_hashed = false;  // The blobs of `after` are left out: their names have to do.
  bool indirect = false;        // The application had the grid in a buffer.
  bool lost_device = false;     // In this dispatch, so only its inputs are known.
  bool ran = true;              // False under a driver that runs nothing.
  std::optional<InApplication> in_application;
  std::optional<CacheHistory> cache_history;
  ApplicationInfo application;
  DeviceInfo device;
  std::optional<QueueInfo> queue;
  PipelineState pipeline;
  std::vector<SetLayout> set_layouts;
  Bytes push_constants;  // From offset 0 to the end of the layout's compute range.
  std::vector<Region> regions;
  std::vector<View> views;
  std::vector<std::string> notes;
  std::string foreign_keys =
      "{}";  // As JSON: keys that a user added at the top, kept for rewriting.
};

RangeSet bytes_in(const std::vector<Extent>& extents);

bool is_buffer_descriptor(VkDescriptorType type);
bool is_dynamic_descriptor(VkDescriptorType type);
bool is_texel_descriptor(VkDescriptorType type);
bool is_image_descriptor(VkDescriptorType type);
bool has_sampler(VkDescriptorType type);
// Of buffers, texel buffers and images.
bool is_writable_descriptor(VkDescriptorType type);
bool is_storage_descriptor(VkDescriptorType type);

// "8,1,1".
std::string groups_text(const Groups& groups);
// "set 0 binding 2", with "[3]" after it for an array's later elements.
std::string binding_text(uint32_t set, uint32_t binding, uint32_t element = 0);
// The name, or else the innermost label, or else the shader's hash.
std::string display_name(const Capture& capture);

// Parts that other formats share.
Json device_to_json(const DeviceInfo& device);
Json pipeline_to_json(const PipelineState& pipeline);
Json in_application_to_json(const std::optional<InApplication>& given);
DeviceInfo device_from_json(const Field& field);
PipelineState pipeline_from_json(const Field& field);
Groups groups_from_json(const Field& field);

Json capture_to_json(const Capture& capture);
// Checks every limit and cross-reference. `source` names the file in errors.
Capture capture_from_json(const Json& json, const std::string& source);

}  // namespace vkr
