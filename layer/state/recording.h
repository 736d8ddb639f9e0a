// What the application has recorded into a command buffer, and the pools and queues around it.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "common/format/trace.h"
#include "layer/state/descriptor_set.h"
#include "layer/state/objects.h"
#include "layer/state/shapes.h"

namespace vkr::layer {

struct Device;

// A debug label of a command buffer or a queue.
struct Label {
  explicit Label(const char* label);
  std::string text;
  bool matches_name;  // The text matches the selector's name.
};

using Labels = std::vector<std::shared_ptr<const Label>>;  // The outermost label is first.
bool any_label_matches(const Labels& labels);

// What is bound at one set number: a descriptor set, push descriptors or part of a descriptor
// buffer.
struct BoundSet {
  VkDescriptorSet handle = VK_NULL_HANDLE;
  uint64_t bound_at = 0;  // A value of Device::clock.
  std::vector<uint32_t> dynamic_offsets;
  std::shared_ptr<DescriptorSet> pushed;
  std::optional<uint32_t> buffer;  // An index into ComputeState::descriptor_buffers.
  uint64_t buffer_offset = 0;
};

// The state that a dispatch would use if it were recorded next.
struct ComputeState {
  Pipeline* pipeline = nullptr;
  const Pipeline* bound = nullptr;  // What the driver has. It is null while a bind is deferred.
  std::vector<BoundSet> sets;
  std::vector<uint64_t> descriptor_buffers;  // The device address of each bound one.
  Bytes push_constants;
  bool conditional = false;  // Conditional rendering is active.

  BoundSet& set(uint32_t index);
  void bind_sets(const PipelineLayout& layout, uint32_t first,
                 std::span<const VkDescriptorSet> handles, std::span<const uint32_t> offsets,
                 uint64_t now);
  // Returns null if no descriptor set is bound there, or if it has been freed.
  std::shared_ptr<DescriptorSet> bound_set(const Device& device, uint32_t index) const;
  uint64_t dynamic_offset(uint32_t index, const SetLayout& layout, const LayoutBinding& binding,
                          size_t element) const;
  // Returns the set that receives push descriptors for that set number.
  DescriptorSet& pushed_set(const PipelineLayout& layout, uint32_t index);
  void push(VkShaderStageFlags stages, uint32_t offset, ByteView values);
};

// The arguments of a dispatch command.
struct Grid {
  Groups groups = kIndirectGroups;
  Groups base{};
  VkBuffer indirect = VK_NULL_HANDLE;
  uint64_t indirect_offset = 0;
};

// A dispatch if `shape` is set, the start of a label if `label` is set, another command if `other`
// is set, and otherwise the end of a label.
struct RecordedCommand {
  Shape* shape = nullptr;
  std::shared_ptr<const Label> label;
  // The command is in a secondary command buffer that is executed under conditional rendering.
  bool inherits_condition = false;
  std::shared_ptr<const QueueCommand> other;
  std::shared_ptr<const DispatchOutline> outline;  // Of a dispatch, if there is a trace.
};

// The dispatches and labels of one command buffer, including those of the secondary command buffers
// that it executes.
class Recording {
 public:
  Recording(uint32_t family, bool is_protected) : family_(family), protected_(is_protected) {}

  void reset(VkCommandBufferUsageFlags usage);
  void begin_label(const char* text);
  void end_label();
  void add_dispatch(Shape& shape, std::shared_ptr<const DispatchOutline> outline) {
    commands_.push_back({.shape = &shape, .outline = std::move(outline)});
  }
  void add(const QueueCommand& other) {
    commands_.push_back({.other = std::make_shared<QueueCommand>(other)});
  }
  void execute(const Recording& secondary);

  uint32_t family() const { return family_; }
  bool is_protected() const { return protected_; }
  bool one_time() const { return one_time_; }
  bool simultaneous() const { return simultaneous_; }
  const std::vector<RecordedCommand>& commands() const { return commands_; }
  const Labels& open_labels() const { return open_labels_; }

  ComputeState state;
  // What validation messages about the next dispatch are about, or 0. See ValidationSubject.
  uint64_t next_dispatch_object = 0;

 private:
  uint32_t family_;
  bool protected_;
  bool one_time_ = false;
  bool simultaneous_ = false;
  std::vector<RecordedCommand> commands_;
  Labels open_labels_;
};

struct CommandPool {
  uint32_t family = 0;
  bool is_protected = false;
  std::unordered_set<VkCommandBuffer> buffers;
};

// Both kinds of label can stay open from one submission to the next.
struct Queue {
  uint32_t id = 0;
  // Several threads may use a queue at once if it is internally synchronized. This guards the
  // labels. It is also held throughout a submission, so that the layer counts dispatches in the
  // order in which they run, and its own submissions directly follow the application's.
  std::mutex mutex;
  Labels queue_labels;    // Opened by vkQueueBeginDebugUtilsLabelEXT.
  Labels command_labels;  // Opened in command buffers that were submitted to this queue.

  // The mutex also guards the next three.
  uint64_t dispatches = 0;
  std::vector<QueueCommand> commands;  // Those since the last dispatch.
  uint32_t steps_left = 0;             // Of the sequence that is being captured.

  // Device::other_queues_mutex guards these two. The first has the host's waits and the work of
  // other queues since this queue's last submission, in their order.
  std::vector<QueueCommand> since_submission;
  uint64_t waits_seen = 0;  // The value of Device::waits up to which it is complete.
};

}  // namespace vkr::layer
