// What the application has recorded into one command buffer.
#pragma once

#include <map>
#include <memory>
#include <unordered_set>
#include <vector>

#include "layer/descriptor_set.h"
#include "layer/objects.h"
#include "layer/shapes.h"

namespace vkr::layer {

class Probe;
struct Device;
struct Timesheet;

struct Label {
  explicit Label(const char* label);
  std::string text;
  bool fits;  // It passes the selector's name.
};

using Labels = std::vector<std::shared_ptr<const Label>>;
bool any_fits(const Labels& labels);

struct BoundSet {
  VkDescriptorSet handle = VK_NULL_HANDLE;
  uint64_t bound_at = 0;  // By Device::clock.
  std::vector<uint32_t> dynamic_offsets;
  std::shared_ptr<DescriptorSet> pushed;
  std::optional<uint32_t> buffer;  // Which of the descriptor buffers it is in.
  uint64_t buffer_offset = 0;
};

// The compute state that a dispatch would use now.
struct ComputeState {
  Pipeline* pipeline = nullptr;
  std::vector<BoundSet> sets;
  std::vector<uint64_t> descriptor_buffers;  // Their addresses.
  Bytes push_constants;
  bool conditional = false;
  const Replacement* substitute = nullptr;  // What is really bound, if not `pipeline`.

  BoundSet& set(uint32_t index);
  void bind_sets(const PipelineLayout& layout, uint32_t first,
                 std::span<const VkDescriptorSet> handles, std::span<const uint32_t> offsets,
                 uint64_t now);
  // Null if there is none, or it is gone.
  std::shared_ptr<DescriptorSet> bound_set(const Device& device, uint32_t index) const;
  uint64_t dynamic_offset(uint32_t index, const SetLayout& layout, const LayoutBinding& binding,
                          size_t element) const;
  // The set that push descriptors go into.
  DescriptorSet& pushed_set(const PipelineLayout& layout, uint32_t index);
  void push(VkShaderStageFlags stages, uint32_t offset, ByteView values);
};

// A dispatch, the start of a label, or (with neither) the end of one.
struct Step {
  Shape* shape = nullptr;
  std::shared_ptr<Probe> probe;
  std::shared_ptr<const Label> label;
  bool inherits_condition = false;  // It is in a secondary that runs under conditional rendering.
};

class Recording {
 public:
  Recording(uint32_t family, bool is_protected) : family_(family), protected_(is_protected) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { stop_waiting(); }

  void reset(VkCommandBufferUsageFlags usage = 0);
  void begin_label(const char* text);
  void end_label();
  void add_dispatch(Shape& shape) { steps_.push_back({&shape}); }
  void attach_to_last(std::shared_ptr<Probe> probe) { steps_.back().probe = std::move(probe); }
  void execute(Recording& secondary);

  // Notes a likely match, and returns how many this command buffer had before it.
  uint64_t add_match(Counter& counter);
  // Takes this command buffer's matches out of Counter::waiting.
  void stop_waiting();

  uint32_t family() const { return family_; }
  bool is_protected() const { return protected_; }
  bool one_time() const { return one_time_; }
  bool simultaneous() const { return simultaneous_; }
  const std::vector<Step>& steps() const { return steps_; }
  const Labels& open_labels() const { return open_labels_; }

  ComputeState state;
  // For a profile, in the order of execution. Those of secondaries are shared with them.
  std::vector<std::shared_ptr<Timesheet>> sheets;
  Timesheet* open_sheet = nullptr;
  uint32_t overlapping = 0;       // Dispatches that wait for the timestamp that ends them.
  bool follows_dispatch = false;  // No other work has been recorded since the last timestamp.
  bool disturbed = false;         // A probe has emptied the caches.

 private:
  uint32_t family_;
  bool protected_;
  bool one_time_ = false;
  bool simultaneous_ = false;
  std::vector<Step> steps_;
  Labels open_labels_;
  std::map<Counter*, uint64_t> matches_;
  // Several threads may submit a simultaneous-use command buffer at once.
  std::atomic<bool> waiting_ = true;
};

struct CommandPool {
  uint32_t family = 0;
  bool is_protected = false;
  std::unordered_set<VkCommandBuffer> buffers;
};

// Labels stay open from one submission to the next.
struct Queue {
  uint32_t id = 0;
  Labels queue_labels;
  Labels command_labels;
};

}  // namespace vkr::layer
