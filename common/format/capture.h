// One captured dispatch, or a sequence of them, as plain data. docs/capture-format.md describes it
// on disk.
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
#include "common/base/enum_names.h"
#include "common/base/range_set.h"
#include "common/format/image.h"
#include "common/json/json_fwd.h"
#include "common/spirv/addressed_set.h"
#include "common/vulkan/descriptor_types.h"

namespace vkr {

constexpr uint64_t kCaptureVersion = 2;
// These limits bound what a damaged or hostile capture can make a reader allocate.
constexpr uint64_t kMaxExtentBytes = 16 << 20;
constexpr uint64_t kMaxCaptureBytes = 64ULL << 30;
constexpr uint64_t kMaxShaderBytes = 512 << 20;
constexpr uint32_t kMaxSets = 64;
constexpr uint32_t kMaxDescriptors = 1 << 21;
constexpr uint32_t kMaxPushBytes = 1 << 16;
constexpr uint32_t kMaxSteps = 10'000;

// Where several steps of a sequence run as one, the descriptor sets of each step get their own
// numbers.
constexpr uint32_t kSetsPerStep = 2 * kMaxSets;
inline uint32_t set_in_step(uint32_t step, uint32_t set) {
  return set == kAddressedSet ? set : (step + 1) * kSetsPerStep + set;
}
inline std::optional<uint32_t> step_of_set(uint32_t set) {
  return set == kAddressedSet || set < kSetsPerStep ? std::nullopt
                                                    : std::optional(set / kSetsPerStep - 1);
}
inline uint32_t own_set(uint32_t set) { return step_of_set(set) ? set % kSetsPerStep : set; }

// A number of workgroups, or a workgroup's id, in x, y and z.
using Groups = std::array<uint32_t, 3>;

struct ApplicationInfo {
  std::string program;
  std::string name;
  std::string engine;
  uint32_t api_version = VK_API_VERSION_1_0;
  // The environment variables that chose or configured the driver. They are shown to the user, and
  // never applied to a replay.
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
  // The features that the application enabled, each as "Struct.member".
  std::set<std::string> features;
  // The device's default subgroup size, or 0 if it was not recorded.
  uint32_t subgroup_size = 0;
};

// The members of VkPipelineRobustnessCreateInfo.
struct Robustness {
  uint32_t storage_buffers = 0;
  uint32_t uniform_buffers = 0;
  uint32_t images = 0;

  auto operator<=>(const Robustness&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Everything apart from the SPIR-V and the layout that goes into creating the pipeline.
struct PipelineState {
  std::string entry_point = "main";
  // The bits of VkPipelineCreateFlags2.
  uint64_t flags = 0;
  uint32_t stage_flags = 0;
  // A value of 0 lets the driver choose.
  uint32_t required_subgroup_size = 0;
  std::optional<Robustness> robustness;
  // The bytes of each specialization constant that is set, by constant id.
  std::map<uint32_t, Bytes> specialization;

  auto operator<=>(const PipelineState&) const = default;  // NOLINT(modernize-use-nullptr)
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
  // The bindings, sorted by their numbers.
  std::vector<LayoutBinding> bindings;

  const LayoutBinding* find(uint32_t binding) const;
};

// A range of a region's contents. A blob is a compressed file in the capture that holds such bytes.
struct Extent {
  Range range;
  // The long_hash() of the bytes, which is also the name of their blob.
  std::string blob;
  // If `blob_bytes` is not 0, the extent is only a part of a blob of that size, and starts at
  // `blob_offset` in it.
  uint64_t blob_offset = 0;
  uint64_t blob_bytes = 0;

  uint64_t blob_size_bytes() const { return blob_bytes != 0 ? blob_bytes : range.size(); }
  bool operator==(const Extent&) const = default;
};

// A summary of which bytes the dispatch wrote in the replay that verified the capture: their
// number, and a hash that identifies them.
struct WrittenDigest {
  uint64_t size_bytes = 0;
  std::string hash;
  bool operator==(const WrittenDigest&) const = default;
};

// Identifies one of the application's allocations, or one aspect or plane of one of its images.
// `object` is a number that no other object of the device has.
inline uint64_t allocation_id(uint64_t object, uint32_t aspect = 0) { return object << 8 | aspect; }
inline bool is_same_object(uint64_t a, uint64_t b) { return a >> 8 == b >> 8; }
// An image's texels have no place in an allocation. Each mip level and layer is given this address
// instead.
inline uint64_t subresource_address(uint64_t mip, uint64_t layer) {
  return mip << 56 | layer << 38;
}

// A contiguous part of one of the application's memory allocations. Descriptors whose memory
// overlapped share a region.
struct Region {
  uint64_t size_bytes = 0;
  // The offset at which the region starts in the application's allocation.
  uint64_t allocation_offset = 0;
  uint32_t memory_type = 0;
  uint32_t memory_properties = 0;
  uint64_t heap_size_bytes = 0;
  // True if the application imported the memory.
  bool imported = false;
  // The bits of VkBufferUsageFlags2.
  uint64_t buffer_usage = 0;
  // The contents before the dispatch.
  std::vector<Extent> before;
  // The contents after the dispatch.
  std::vector<Extent> after;
  std::optional<WrittenDigest> written;
  // This is set if the region holds the texels of an image.
  std::shared_ptr<const ImageInfo> image;
  // An allocation_id(), in a capture that has a QueuePosition.
  uint64_t allocation = 0;

  // Returns `before` with `after` laid over it.
  std::vector<Extent> final_contents() const;
  // Returns the extents of `after` that differ from `before`.
  std::vector<Extent> changes() const;
};

// One descriptor, and the memory that it refers to.
struct View {
  uint32_t set = 0;
  uint32_t binding = 0;
  // The descriptor's index in its binding's array.
  uint32_t element = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  // An index into Capture::regions. It is empty for a descriptor that refers to no memory.
  std::optional<uint32_t> region;
  // The bytes of the region that the descriptor covers, with any dynamic offset applied.
  Range range;
  std::string buffer_name;
  // The format of an image view or a texel buffer.
  VkFormat format = VK_FORMAT_UNDEFINED;
  std::shared_ptr<const ImageViewInfo> image_view;
  std::shared_ptr<const SamplerInfo> sampler;
  // The contents of an inline uniform block.
  Bytes data;
  // For a buffer in kAddressedSet, the device address that its first byte had in the application.
  uint64_t address = 0;
  // True if the shader may load device addresses from this memory.
  bool holds_addresses = false;

  bool is_null() const {
    return !region && type != VK_DESCRIPTOR_TYPE_SAMPLER &&
           type != VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
  }
};

// Whether the binding is a large array. A capture need not hold all the descriptors of one.
inline bool is_heap(const LayoutBinding& binding) {
  return binding.count > 64 && binding.type != VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
}

// Descriptors that a capture does not hold. A replay that would use one is refused.
struct MissingDescriptors {
  uint32_t set = 0;
  uint32_t binding = 0;
  // The array elements. The set may also cover elements that were never written, and elements that
  // have a view and so are not missing.
  RangeSet elements;
  // The end of a sentence about one such descriptor, such as "is sparse".
  std::string reason;
};
constexpr size_t kMaxMissingRanges = 256;
constexpr const char* kNeverWritten = "was never written, or refers to a destroyed resource";
constexpr const char* kUnreachable = "was left out, because the captured shader cannot reach it";
constexpr const char* kNotCopied =
    "was not copied, because it did not fit in VKREPLAY_STAGING_MB or was written after the "
    "dispatch was recorded";
constexpr const char* kLeftOutForSpeed = "is a large input, which the search for NaNs did not copy";
constexpr const char* kDroppedAsUnused = "was trimmed, because the captured shader does not use it";

// Memory that an earlier dispatch used, and that no dispatch has used since.
struct Touch {
  // An index into Capture::views. It is empty for memory that is not part of the capture.
  std::optional<uint32_t> view;
  uint64_t size_bytes = 0;
  bool written = false;

  bool operator==(const Touch&) const = default;
};
// The memory that each preceding dispatch used, with the latest dispatch first. It tells what is in
// the GPU's caches when the captured dispatch starts.
using CacheHistory = std::vector<std::vector<Touch>>;
// Accessing this much memory is assumed to evict everything from a GPU's caches. Vulkan does not
// report cache sizes, so it is twice the largest known cache, AMD's Infinity Cache.
constexpr uint64_t kEvictingBytes = 256 << 20;
constexpr size_t kMaxTouches = 1024;

// Timings that were measured in the application, of the captured dispatch and the others of its
// shape.
struct InApplication {
  // The number of such dispatches.
  uint64_t count = 0;
  std::optional<double> median_ns;
  // The interquartile range of their times, divided by the median.
  double spread = 0;
  // Their share of the time of all dispatches. It is known only if the application ran to its end.
  std::optional<double> share;
  // The same share for all dispatches of this shader, whatever their shape.
  std::optional<double> shader_share;
  // The application's GPU time with its overlap, divided by that with each dispatch alone.
  std::optional<double> overlap_ratio;
  // From 0 to 1, how far these dispatches overlap others as the captured one does. The rest counts
  // as running alone.
  std::optional<double> context_weight;

  auto operator<=>(const InApplication&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The family of the queue that ran the dispatch.
struct QueueInfo {
  uint32_t family = 0;
  // True if the queue family supports graphics too.
  bool graphics = true;
};

// A set of bytes for each region of a capture, indexed by region.
using Coverage = std::vector<RangeSet>;
// These work region by region. `b` may be shorter than `a`.
Coverage operator|(Coverage a, const Coverage& b);
Coverage operator&(const Coverage& a, const Coverage& b);
Coverage operator-(Coverage a, const Coverage& b);
bool is_empty(const Coverage& coverage);

// A dispatch with its state and its descriptors.
struct Dispatch {
  // The pipeline's debug name, which may be empty.
  std::string name;
  // The short_hash() of the SPIR-V.
  std::string shader;
  Groups groups{};
  // The first workgroup's id, as given to vkCmdDispatchBase.
  Groups base_group{};
  // The debug labels that were open at the dispatch, with the outermost first.
  std::vector<std::string> labels;
  // Which of the matching dispatches this was, counted from 0 in the order of submission.
  uint64_t occurrence = 0;
  // True if the application's dispatch was indirect, with its grid in a buffer.
  bool indirect = false;
  PipelineState pipeline;
  std::vector<SetLayout> set_layouts;
  // The bytes from offset 0 to the end of the pipeline layout's range for the compute stage.
  Bytes push_constants;
  std::vector<View> views;
  std::vector<MissingDescriptors> missing;
};

// Bytes of a region. In a QueuePosition, `memory` is a Region::allocation instead, and the range
// counts from the start of that allocation.
struct Place {
  uint64_t memory = 0;
  Range range;
};

// Memory that a transfer reads or writes.
struct TransferAccess {
  Place place;
  bool is_write = false;
  bool is_whole = false;  // If not, the transfer touches only some of these bytes.
};

// Something other than a dispatch that happens on a queue.
struct QueueCommand {
  enum Kind {
    kBarrier,
    kCopy,
    kFill,
    // Data comes from the host, or from memory that the capture does not hold.
    kWrite,
    // A submission starts, and nothing orders it after the work before it.
    kSubmission,
    // A submission starts, after the host or a semaphore has waited.
    kWait,
    // The next two are never in a sequence. They may write memory in ways that cannot be replayed.
    kDraw,
    kOtherQueue,
    // The last two are only in a trace.
    kSetEvent,
    kDiscard,  // Parts of an image, which `accesses` names, change from the undefined layout.
  };

  Kind kind = kBarrier;
  // A barrier's masks. Of the stages, compute and transfer are named, and ALL_GRAPHICS stands for
  // any other.
  VkPipelineStageFlags src_stages = 0;
  VkAccessFlags src_access = 0;
  VkPipelineStageFlags dst_stages = 0;
  VkAccessFlags dst_access = 0;
  std::optional<Place> from;
  // What is written, if that is known. In a QueuePosition, also the memory that a barrier is
  // limited to.
  std::optional<Place> to;
  uint32_t word = 0;  // The value of a fill.

  // In a sequence, the contents that the command gives to `to`.
  std::vector<Extent> data;
  // In a QueuePosition, the known accesses that `from` and `to` do not describe.
  std::vector<TransferAccess> accesses;
  // In a trace, the event that is set, or the events for which a barrier waits.
  std::vector<uint64_t> events;
};

inline EnumNames names_of(QueueCommand::Kind) {
  return {"barrier", "copy", "fill", "write", "submission", "wait", "draw", "other-queue"};
}

// Where a dispatch ran among the others. With it, the program joins captures into a sequence.
struct QueuePosition {
  uint64_t queue = 0;   // Distinct for each queue of each device and process.
  uint64_t serial = 0;  // The number of dispatches that the queue ran before.
  // The number of dispatches with the same OccurrenceKey that the process submitted before.
  uint64_t key_occurrence = 0;
  std::vector<QueueCommand> commands;  // All since the queue's last dispatch.
  // The rest is what the layer tells `vkreplay find`.
  bool may_have_stored_nan = false;
  bool have_inputs_changed = false;  // The host or another queue wrote to them while it ran.
  bool wants_limits = false;         // See BindingLimits.
};

// One dispatch of a sequence.
struct Step : Dispatch {
  std::vector<Extent> code;            // Its SPIR-V.
  std::vector<QueueCommand> commands;  // What comes between the step before and this one.
  // The keys of these two are region numbers. Each may cover small gaps between the accesses too.
  std::map<uint32_t, RangeSet> reads;
  std::map<uint32_t, std::vector<Extent>> outputs;
};

// What the application asked for, where VKREPLAY_REPLACE ran something else.
struct ReplacedDispatch {
  std::string shader;
  std::vector<Extent> code;
  PipelineState pipeline;
  Groups groups{};
  Bytes push_constants;
};

// The inherited dispatch is the selected one.
struct Capture : Dispatch {
  // If true, Region::before has only the bytes that the dispatch needs, and Region::after has only
  // those that it writes.
  bool trimmed = false;
  // If true, the blobs of Region::after are not stored, and outputs are checked by their hashes.
  bool outputs_hashed = false;
  // True if the device was lost during this dispatch, so that only its inputs are known.
  bool lost_device = false;
  // False if the capture was made under a driver that executes nothing.
  bool ran = true;
  // True if `vkreplay create` made the capture, so that no application vouches for its output.
  bool created = false;
  std::optional<InApplication> in_application;
  std::optional<CacheHistory> cache_history;
  ApplicationInfo application;
  DeviceInfo device;
  std::optional<QueueInfo> queue;
  // Their contents are those before the first step, and after the last.
  std::vector<Region> regions;
  // All dispatches in their order. It is empty if the selected one is the only one.
  std::vector<Step> steps;
  uint32_t selected_step = 0;
  // If true, the other steps serve only to time the selected one, and commands mean that one.
  bool steps_are_context = false;
  std::optional<QueuePosition> position;
  std::optional<ReplacedDispatch> replaced;
  // Memory whose contents after the dispatch do not matter. It is not stored, and may be empty.
  Coverage scratch;
  std::vector<std::string> notes;
  // The unknown keys at the top level of capture.json, as JSON text. A user may have added them, so
  // they are kept when the file is rewritten.
  std::string foreign_keys = "{}";
};

// Returns the bytes that the extents cover.
RangeSet bytes_in(const std::vector<Extent>& extents);

// Returns one more than the highest workgroup id of a dispatch, in x, y and z.
std::array<uint64_t, 3> groups_end(const Groups& base_group, const Groups& groups);

// Formats a grid, such as "8,1,1".
std::string groups_text(const Groups& groups);
// Formats a binding, such as "set 0 binding 2". An array element other than the first adds its
// index, as in "[3]".
std::string binding_text(uint32_t set, uint32_t binding, uint32_t element = 0);
// Names a descriptor in the name of a file, such as "set0-binding2".
std::string binding_file_name(const View& view);
// Returns the pipeline's name. Without one it returns the innermost label, or else the shader's
// hash.
std::string display_name(const Dispatch& dispatch);

// These parts of a capture also appear in other stored formats.
Json device_to_json(const DeviceInfo& device);
Json pipeline_to_json(const PipelineState& pipeline);
Json in_application_to_json(const std::optional<InApplication>& given);
Json application_to_json(const ApplicationInfo& application);
Json specialization_to_json(const std::map<uint32_t, Bytes>& constants);
ApplicationInfo application_from_json(const Field& field);
InApplication in_application_from_json(const Field& field);
std::map<uint32_t, Bytes> specialization_from_json(const Field& field);
DeviceInfo device_from_json(const Field& field);
PipelineState pipeline_from_json(const Field& field);
Groups groups_from_json(const Field& field);

Json capture_to_json(const Capture& capture);
// Checks every limit and every cross-reference. `source` names the file in errors.
Capture capture_from_json(const Json& json, const std::string& source);

}  // namespace vkr
