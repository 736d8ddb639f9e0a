#include "layer/state/queue_commands.h"

#include <algorithm>

namespace vkr::layer {
namespace {

constexpr uint64_t kTransferStages = VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT |
                                     VK_PIPELINE_STAGE_2_COPY_BIT | VK_PIPELINE_STAGE_2_CLEAR_BIT;

// `all` is the end of the pipeline that stands for every stage on this side of the barrier.
VkPipelineStageFlags reduced_stages(uint64_t stages, uint64_t all) {
  if ((stages & (all | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)) != 0) stages = UINT64_MAX;
  constexpr uint64_t kNamed = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | kTransferStages |
                              VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT |
                              VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
  return (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) |
         ((stages & kTransferStages) != 0 ? VK_PIPELINE_STAGE_TRANSFER_BIT : 0) |
         ((stages & ~kNamed) != 0 ? VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT : 0);
}

// Keeps the accesses of compute shaders and transfers, and only for the stages that are named.
VkAccessFlags reduced_access(uint64_t access, uint64_t stages) {
  if ((access & VK_ACCESS_MEMORY_READ_BIT) != 0)
    access |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
  if ((access & VK_ACCESS_MEMORY_WRITE_BIT) != 0)
    access |= VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  if ((access & (VK_ACCESS_2_SHADER_SAMPLED_READ_BIT | VK_ACCESS_2_SHADER_STORAGE_READ_BIT)) != 0)
    access |= VK_ACCESS_SHADER_READ_BIT;
  if ((access & VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT) != 0) access |= VK_ACCESS_SHADER_WRITE_BIT;
  const VkPipelineStageFlags named = reduced_stages(stages, 0);
  VkAccessFlags kept = 0;
  if ((named & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0)
    kept |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_UNIFORM_READ_BIT;
  if ((named & VK_PIPELINE_STAGE_TRANSFER_BIT) != 0)
    kept |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  return access & kept;
}

}  // namespace

QueueCommand barrier_command(uint64_t src_stages, uint64_t src_access, uint64_t dst_stages,
                             uint64_t dst_access, std::optional<Place> limit) {
  // A dispatch starts with the stage that reads indirect commands, so a wait there holds it up too.
  constexpr uint64_t kIndirect = VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
  const VkPipelineStageFlags later =
      (dst_stages & kIndirect) != 0 ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0;
  return {.src_stages = reduced_stages(src_stages, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT),
          .src_access = reduced_access(src_access, src_stages),
          .dst_stages = reduced_stages(dst_stages, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT) | later,
          .dst_access = reduced_access(dst_access, dst_stages),
          .to = limit};
}

std::optional<Place> place_in(Device& device, VkBuffer handle, uint64_t offset,
                              uint64_t size_bytes) {
  const Buffer* buffer = device.buffers.find(handle);
  const std::lock_guard lock(device.resource_mutex);
  if (buffer == nullptr || !buffer->memory || offset >= buffer->size_bytes) return std::nullopt;
  const uint64_t begin = buffer->memory_offset + offset;
  return Place{allocation_id(buffer->memory->created_at),
               {begin, begin + std::min(size_bytes, buffer->size_bytes - offset)}};
}

std::optional<Place> place_of(Device& device, VkImage handle) {
  const Image* image = device.images.find(handle);
  if (image == nullptr) return std::nullopt;
  // The range holds every level and layer.
  return Place{allocation_id(image->created_at), {0, uint64_t{1} << 62}};
}

void note_submission(Device& device, Queue& queue, bool waits_for_semaphore) {
  const uint64_t waits = device.waits;
  const bool has_waited = std::exchange(queue.waits_seen, waits) != waits || waits_for_semaphore;
  note_command(queue, {has_waited ? QueueCommand::kWait : QueueCommand::kSubmission});
  const std::lock_guard lock(device.other_queues_mutex);
  for (const QueueCommand& command : std::exchange(queue.of_other_queues, {}))
    note_command(queue, command);
}

void note_command(Queue& queue, const QueueCommand& command) {
  // A queue may run without dispatches for ever. What is forgotten counts as having written
  // anything.
  constexpr size_t kMaxCommands = 1 << 16;
  if (queue.commands.size() == kMaxCommands)
    queue.commands = {{QueueCommand::kWait}, {QueueCommand::kDraw}};
  queue.commands.push_back(command);
}

void tell_other_queues(Device& device, const Queue& queue, const Recording& recording) {
  constexpr size_t kMaxWrites = 256;
  const std::lock_guard lock(device.other_queues_mutex);
  for (const std::shared_ptr<Queue>& other : device.queues.all())
    for (const RecordedCommand& command : recording.commands()) {
      const bool writes = command.shape != nullptr ||
                          (command.other && command.other->kind != QueueCommand::kBarrier);
      std::vector<QueueCommand>& told = other->of_other_queues;
      // A command without a place stands for a write to any memory, so nothing need follow it.
      if (other.get() == &queue || !writes || (!told.empty() && !told.back().to)) continue;
      told.push_back(
          {.kind = QueueCommand::kOtherQueue,
           .to = command.other && told.size() < kMaxWrites ? command.other->to : std::nullopt});
    }
}

}  // namespace vkr::layer
