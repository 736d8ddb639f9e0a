#include "layer/state/queue_commands.h"

#include <algorithm>

namespace vkr::layer {
namespace {

constexpr uint64_t kTransferStages = VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT |
                                     VK_PIPELINE_STAGE_2_COPY_BIT | VK_PIPELINE_STAGE_2_CLEAR_BIT |
                                     VK_PIPELINE_STAGE_2_BLIT_BIT | VK_PIPELINE_STAGE_2_RESOLVE_BIT;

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

bool has_indirect_stage(uint64_t stages) {
  return (stages & (VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT |
                    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)) != 0;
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

// The caller holds Device::other_queues_mutex.
void note_host_wait(const Device& device, Queue& queue) {
  const uint64_t waits = device.waits;
  if (std::exchange(queue.waits_seen, waits) != waits)
    queue.since_submission.push_back({QueueCommand::kWait});
}

// Puts writes to any memory in place of the other queues' work, on each side of the last wait.
void shorten(std::vector<QueueCommand>& commands) {
  const bool has_wait = std::ranges::count(commands, QueueCommand::kWait, &QueueCommand::kind) > 0;
  const bool ends_with_wait = commands.back().kind == QueueCommand::kWait;
  commands = {{QueueCommand::kOtherQueue}};
  if (has_wait) commands.push_back({QueueCommand::kWait});
  if (has_wait && !ends_with_wait) commands.push_back({QueueCommand::kOtherQueue});
}

void tell_queue(const Device& device, Queue& queue, const Recording& of_other_queue) {
  constexpr size_t kMaxWrites = 256;
  std::vector<QueueCommand>& told = queue.since_submission;
  for (const RecordedCommand& command : of_other_queue.commands()) {
    if (command.shape == nullptr &&
        (!command.other || command.other->kind == QueueCommand::kBarrier))
      continue;
    note_host_wait(device, queue);
    // A command without a place stands for a write to any memory, so no other need follow it.
    if (!told.empty() && told.back().kind == QueueCommand::kOtherQueue && !told.back().to) return;
    if (told.size() >= kMaxWrites) shorten(told);
    told.push_back({.kind = QueueCommand::kOtherQueue,
                    .to = command.other ? command.other->to : std::nullopt});
    if (command.other && command.other->from)
      told.back().accesses.push_back({*command.other->from, false, true});
  }
}

}  // namespace

QueueCommand barrier_command(uint64_t src_stages, uint64_t src_access, uint64_t dst_stages,
                             uint64_t dst_access, std::optional<Place> limit) {
  // A dispatch starts with the stage that reads indirect commands, so a wait there holds it up too.
  const bool waits_early = has_indirect_stage(dst_stages);
  const VkPipelineStageFlags later = waits_early ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0;
  const VkAccessFlags grid_access =
      waits_early &&
              (dst_access & (VK_ACCESS_INDIRECT_COMMAND_READ_BIT | VK_ACCESS_MEMORY_READ_BIT)) != 0
          ? VK_ACCESS_INDIRECT_COMMAND_READ_BIT
          : 0;
  return {.src_stages = reduced_stages(src_stages, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT),
          .src_access = reduced_access(src_access, src_stages),
          .dst_stages = reduced_stages(dst_stages, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT) | later,
          .dst_access = reduced_access(dst_access, dst_stages) | grid_access,
          .to = limit};
}

Place place_in(const Buffer& buffer, Range range) {
  return {allocation_id(buffer.memory->created_at),
          {buffer.memory_offset + range.begin, buffer.memory_offset + range.end}};
}

std::optional<Place> place_in(Device& device, VkBuffer handle, uint64_t offset,
                              uint64_t size_bytes) {
  const Buffer* buffer = device.buffers.find(handle);
  const std::lock_guard lock(device.resource_mutex);
  if (buffer == nullptr || !buffer->memory || offset >= buffer->size_bytes) return std::nullopt;
  return place_in(*buffer, {offset, offset + std::min(size_bytes, buffer->size_bytes - offset)});
}

std::optional<Place> place_of(Device& device, VkImage handle) {
  const Image* image = device.images.find(handle);
  if (image == nullptr) return std::nullopt;
  // The range holds every level and layer.
  return Place{allocation_id(image->created_at), {0, uint64_t{1} << 62}};
}

std::optional<Place> place_at_address(Device& device, uint64_t address, uint64_t size_bytes) {
  const std::lock_guard lock(device.resource_mutex);
  for (const std::shared_ptr<Buffer>& buffer : device.buffers.all())
    if (const uint64_t offset = address - buffer->address;
        buffer->address != 0 && buffer->memory && offset < buffer->size_bytes)
      return place_in(*buffer, {offset, offset + size_bytes});
  return std::nullopt;
}

void note_submission(Device& device, Queue& queue, bool waits_for_semaphore) {
  const std::lock_guard lock(device.other_queues_mutex);
  note_host_wait(device, queue);
  const std::vector<QueueCommand> since = std::exchange(queue.since_submission, {});
  for (const QueueCommand& command : since) note_command(queue, command);
  if (since.empty() || since.back().kind != QueueCommand::kWait)
    note_command(queue, {waits_for_semaphore ? QueueCommand::kWait : QueueCommand::kSubmission});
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
  const std::lock_guard lock(device.other_queues_mutex);
  tell_queue(device, device.unused_queue, recording);
  for (const std::shared_ptr<Queue>& other : device.queues.all())
    if (other.get() != &queue) tell_queue(device, *other, recording);
}

}  // namespace vkr::layer
