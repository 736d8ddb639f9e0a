#include "layer/capture/nan_filter.h"

#include <algorithm>

#include "layer/base/settings.h"
#include "layer/capture/watch.h"
#include "layer/gpu/barrier.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

constexpr uint32_t kWorkgroupSize = 128;
// Every device can bind so much as one storage buffer.
constexpr uint64_t kMaxFilterBlockBytes = 128 << 20;

// One range of a block for nan_filter.comp. Positions and counts are in words.
struct FilterTask {
  uint32_t first = 0;
  uint32_t count = 0;
  // A search sets `is_marked` of its dispatch's second task, which then stores that for the host.
  uint32_t result_at = 0;
  uint32_t is_marked = 0;
  // The rest is for a search.
  uint32_t first_before = 0;  // Where the same words lie as they were before the dispatch.
  uint32_t only_changed = 0;
  // The least bits of a 32-bit and of a 16-bit value that is sought, without its sign.
  uint32_t least_word = 1U << 31;
  uint32_t least_half = 1U << 15;
};

struct FilterPass {
  uint32_t is_second_pass = 0;
  uint32_t tasks_at = 0;
};

// The last slot of a dispatch has the word that the host reads, and then room for so many tasks.
// That room is padding which the slot would have anyway.
constexpr size_t kMaxFilterTasks = (kTexelAlignment - 4) / sizeof(FilterTask);

Words nan_filter_kernel() {
  return
#include "layer/capture/nan_filter.spv.inc"
      ;
}

// The application may need the rest of the device's memory.
uint64_t filter_budget_bytes(const Device& device) {
  constexpr uint64_t kLeastBytes = 256 << 20;
  constexpr uint64_t kMostBytes = 1 << 30;
  const VkPhysicalDeviceMemoryProperties& memory = device.facts.memory;
  uint64_t heap_bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      heap_bytes = std::max(heap_bytes, heap.size);
  return std::clamp(heap_bytes / 32, kLeastBytes, kMostBytes);
}

std::vector<uint64_t> filtered_slot_sizes(const CapturePlan& plan) {
  std::vector<uint64_t> sizes_bytes = plan.snapshot.slot_sizes();
  sizes_bytes.back() = 4 + kMaxFilterTasks * sizeof(FilterTask);
  return sizes_bytes;
}

// True if all the dispatch's memory is known at recording, and is in buffers at multiples of 4.
bool has_only_aligned_buffers(const CapturePlan& plan) {
  const auto is_aligned = [](Range range) { return range.begin % 4 == 0; };
  return plan.has_all_bindings() && plan.fixed.descriptors.size() < kMaxFilterTasks &&
         std::ranges::all_of(plan.snapshot.areas(),
                             [&](const Snapshot::Area& area) {
                               return !area.image && is_aligned(area.range) &&
                                      std::ranges::all_of(area.copied_after, is_aligned);
                             }) &&
         std::ranges::all_of(plan.fixed.descriptors, [&](const ResolvedDescriptor& resolved) {
           return !resolved.span.buffer || is_aligned(resolved.span.in_memory());
         });
}

// The upper word of a 64-bit infinity or NaN is a 32-bit NaN.
void seek_type(Scalar type, FilterTask& search) {
  const uint32_t past_infinity = settings().watch->seeks_infinities ? 0 : 1;
  if (scalar_bytes(type) > 2)
    search.least_word = 0x7F800000 + past_infinity;
  else
    search.least_half =
        std::min(search.least_half, (type == Scalar::kF16 ? 0x7C00 : 0x7F80) + past_infinity);
}

// `bytes` lie in the block's mapped memory.
uint32_t word_index(const StagingBlock& block, ByteView bytes) {
  return (bytes.data() - static_cast<const uint8_t*>(block.mapped)) / 4;
}

// Returns a search for each range in which the dispatch may have stored floats.
std::vector<FilterTask> searches_of(const NanFilter::Job& job) {
  std::vector<FilterTask> searches;
  const Snapshot& snapshot = job.plan.snapshot;
  const StagingBlock& block = job.staging.first_block();
  for (const ResolvedDescriptor& resolved : job.plan.fixed.descriptors) {
    if (!resolved.writable || !resolved.span.buffer || resolved.span.range.size() == 0) continue;
    const std::vector<spirv::BlockField>& fields = stored_floats(job.plan, resolved.view);
    if (fields.empty()) continue;
    FilterTask search;
    for (const spirv::BlockField& field : fields) seek_type(field.type, search);
    const size_t area = snapshot.find(resolved).value();
    const Range range = resolved.span.in_memory();
    search.first = word_index(block, snapshot.after(job.staging, area, range).at(0).bytes);
    search.first_before = word_index(block, snapshot.before(job.staging, area, range));
    search.count = (range.size() + 3) / 4;
    search.only_changed = job.only_changed ? 1 : 0;
    searches.push_back(search);
  }
  return searches;
}

}  // namespace

// A block of host memory, with one of the same size on the device.
struct NanFilter::Block : StagingBlock {
  Block(NanFilter& owner, uint64_t size)
      : StagingBlock(owner.device_, size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
        filter(owner),
        on_device(owner.device_, size, OwnBuffer::kOnDevice, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) {
    const Device& device = filter.device_;
    const VkDescriptorPoolSize buffers{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2};
    const VkDescriptorPoolCreateInfo pool_info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &buffers};
    pool = VKR_CREATE(device.next, device.handle, DescriptorPool, pool_info);
    const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                                 nullptr, pool.get(), 1,
                                                 filter.set_layout_.address()};
    expect_success(device.next.AllocateDescriptorSets(device.handle, &allocation, &set),
                   "vkAllocateDescriptorSets");
    const VkDescriptorBufferInfo both[] = {{on_device.handle.get(), 0, VK_WHOLE_SIZE},
                                           {on_host.handle.get(), 0, VK_WHOLE_SIZE}};
    const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 2,
                                     VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,      nullptr, both};
    device.next.UpdateDescriptorSets(device.handle, 1, &write, 0, nullptr);
    target = on_device.handle.get();
    filter.block_bytes_ += size_bytes;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { filter.block_bytes_ -= size_bytes; }

  NanFilter& filter;
  OwnBuffer on_device;
  Owned<VkDescriptorPool> pool;
  VkDescriptorSet set = VK_NULL_HANDLE;
};

// Jobs of one block, which share their two dispatches. Their tasks go into the first job's last
// slot.
class NanFilter::Batch {
 public:
  explicit Batch(const Staging& first)
      : block_(static_cast<const Block&>(first.first_block())),
        tasks_at_(first.slots().back().offset / 4 + 1) {}

  // Returns false if the job needs another batch.
  bool add(const Job& job) {
    if (&job.staging.first_block() != &block_) return false;
    std::vector<FilterTask> searches = searches_of(job);
    if (copies_.size() + searches_.size() + 1 + searches.size() > kMaxFilterTasks) return false;
    for (FilterTask& search : searches) {
      search.result_at =
          tasks_at_ + (copies_.size() * sizeof search + offsetof(FilterTask, is_marked)) / 4;
      searches_.push_back(search);
    }
    const auto first = static_cast<uint32_t>(job.staging.slots().front().offset / 4);
    const auto last = static_cast<uint32_t>(job.staging.slots().back().offset / 4);
    copies_.push_back({first, last - first, last});
    return true;
  }

  void record_tasks(VkCommandBuffer cmd) const {
    std::vector<FilterTask> all = copies_;
    all.insert(all.end(), searches_.begin(), searches_.end());
    block_.filter.device_.next.CmdUpdateBuffer(cmd, block_.target, uint64_t{4} * tasks_at_,
                                               all.size() * sizeof(FilterTask), all.data());
  }

  void record_searches(VkCommandBuffer cmd) const {
    const auto words_of_copies = static_cast<uint32_t>(copies_.size() * sizeof(FilterTask) / 4);
    record_pass(cmd, {0, tasks_at_ + words_of_copies}, searches_, 256);
  }

  // This grid is small, since it mostly has nothing to do.
  void record_copies(VkCommandBuffer cmd) const { record_pass(cmd, {1, tasks_at_}, copies_, 16); }

 private:
  void record_pass(VkCommandBuffer cmd, const FilterPass& pass,
                   const std::vector<FilterTask>& tasks, uint32_t most_groups) const {
    constexpr uint32_t kWordsOfGroup = 16 * kWorkgroupSize;
    if (tasks.empty()) return;
    const Device& device = block_.filter.device_;
    const uint32_t words = std::ranges::max(tasks, {}, &FilterTask::count).count;
    device.next.CmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE,
                                      block_.filter.layout_.get(), 0, 1, &block_.set, 0, nullptr);
    device.next.CmdPushConstants(cmd, block_.filter.layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 sizeof pass, &pass);
    device.next.CmdDispatch(cmd, std::min(words / kWordsOfGroup + 1, most_groups), tasks.size(), 1);
  }

  const Block& block_;
  uint32_t tasks_at_;
  std::vector<FilterTask> copies_;  // The second task of each job.
  std::vector<FilterTask> searches_;
};

void NanFilter::make_pipeline() {
  const DeviceFunctions& next = device_.next;
  const VkDescriptorSetLayoutBinding bindings[] = {
      {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
      {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            nullptr, 0, 2, bindings};
  set_layout_ = VKR_CREATE(next, device_.handle, DescriptorSetLayout, set);
  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(FilterPass)};
  const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          nullptr,
                                          0,
                                          1,
                                          set_layout_.address(),
                                          1,
                                          &pushed};
  layout_ = VKR_CREATE(next, device_.handle, PipelineLayout, layout);
  const Words kernel = nan_filter_kernel();
  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                      4 * kernel.size(), kernel.data()};
  const auto module = VKR_CREATE(next, device_.handle, ShaderModule, code);
  VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
  info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                nullptr,
                0,
                VK_SHADER_STAGE_COMPUTE_BIT,
                module.get(),
                "main"};
  info.layout = layout_.get();
  VkPipeline pipeline = VK_NULL_HANDLE;
  expect_success(
      next.CreateComputePipelines(device_.handle, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
      "vkCreateComputePipelines");
  pipeline_ = {device_.handle, pipeline, next.DestroyPipeline};
}

std::shared_ptr<StagingBlock> NanFilter::make_block(uint64_t size_bytes) {
  if (block_bytes_ + size_bytes > filter_budget_bytes(device_))
    throw Error::could_not("the filter's memory is used up");
  return std::make_shared<Block>(*this, size_bytes);
}

bool NanFilter::can_filter(const CapturePlan& plan) {
  return has_only_aligned_buffers(plan) &&
         Staging::total_bytes(filtered_slot_sizes(plan)) <= kMaxFilterBlockBytes;
}

std::optional<Staging> NanFilter::make_staging(const CapturePlan& plan) {
  try {
    std::call_once(is_ready_, [this] {
      make_pipeline();
      pool_.emplace(filter_budget_bytes(device_),
                    [this](uint64_t size_bytes) { return make_block(size_bytes); });
    });
    return Staging(device_, filtered_slot_sizes(plan), &*pool_);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void NanFilter::record(VkCommandBuffer cmd, const std::vector<Job>& jobs) const {
  if (jobs.empty()) return;
  std::vector<Batch> batches;
  for (const Job& job : jobs)
    if (std::ranges::none_of(batches, [&](Batch& batch) { return batch.add(job); }))
      batches.emplace_back(job.staging).add(job);
  record_device_barrier(device_, cmd);
  for (const Batch& batch : batches) batch.record_tasks(cmd);
  device_.next.CmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  record_device_barrier(device_, cmd);
  for (const Batch& batch : batches) batch.record_searches(cmd);
  record_device_barrier(device_, cmd);
  for (const Batch& batch : batches) batch.record_copies(cmd);
}

bool NanFilter::has_passed_on(const Staging& staging) {
  return bits_of(staging.slots().back().bytes.first(4)) != 0;
}

}  // namespace vkr::layer
