#include "replay/worker/pass_list.h"

#include "replay/worker/poison.h"

namespace vkr {
namespace {

void record_application_barrier(VkCommandBuffer cmd, const QueueCommand& command) {
  const auto [from, to] = replayed_stages(command);
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, command.src_access,
                                command.dst_access};
  gpu::vk.CmdPipelineBarrier(cmd, from, to, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

void record_bytes_copy(VkCommandBuffer cmd, const gpu::Buffer& from, uint64_t from_offset,
                       const RegionMemory& to, Range range) {
  const VkBufferCopy copy{from_offset, to.start_offset() + range.begin, range.size()};
  gpu::vk.CmdCopyBuffer(cmd, from.handle(), to.work().buffer().handle(), 1, &copy);
}

}  // namespace

Program PassList::build(Replayer& whole, const Shader& shader, bool keep_representations) {
  const std::shared_ptr<PassList> list(new PassList(whole));
  std::vector<Pass> adapted = shader.passes;
  Coverage readable(whole.regions().size());
  Coverage writable(readable.size());
  for (size_t i = 0; i < adapted.size(); ++i) {
    list->add(shader.passes[i]);
    const Program& program = list->program(i);
    adapted[i].shader = program.shader;
    readable = readable | program.readable | list->read_before(i);
    writable = writable | program.writable | list->written_before(i);
  }
  Program all =
      list->passes_.back().replayer.build(shader.passes.back().shader, keep_representations);
  all.shader = as_one_shader(shader.label, std::move(adapted));
  all.shader.push_constants = shader.push_constants;
  all.readable = std::move(readable);
  all.writable = std::move(writable);
  all.passes = list;
  return all;
}

void PassList::add(const Pass& pass) {
  const size_t index = passes_.size();
  BuiltPass& built = passes_.emplace_back(whole_, pass, [this, index](VkCommandBuffer cmd) {
    for (size_t i = 0; i <= index; ++i) {
      record_commands(cmd, i);
      if (i < index) program(i).record(cmd);
    }
    gpu::record_barrier(cmd);
  });
  whole_.mark_written(written_before(index));
  load_written_data(built);
  built.program.emplace(built.replayer.build(pass.shader));
}

void PassList::load_written_data(BuiltPass& pass) const {
  uint64_t size_bytes = 0;
  for (const QueueCommand& command : pass.source.commands)
    if (command.kind == QueueCommand::kWrite) size_bytes += bytes_in(command.data).size_bytes();
  if (size_bytes == 0) return;
  std::span<uint8_t> rest =
      pass.written_data.emplace(whole_.device(), size_bytes, gpu::Placement::for_host()).bytes();
  for (const QueueCommand& command : pass.source.commands) {
    if (command.kind != QueueCommand::kWrite) continue;
    for (const Extent& extent : command.data) {
      const std::span<uint8_t> bytes = rest.first(extent.range.size());
      whole_.folder().read(extent, bytes);
      whole_.relocation().apply(command.to->memory, extent.range.begin, bytes);
      rest = rest.subspan(bytes.size());
    }
  }
}

Coverage PassList::bytes_of_commands(size_t index,
                                     std::optional<Place> QueueCommand::*place) const {
  Coverage bytes(whole_.regions().size());
  for (const QueueCommand& command : passes_[index].source.commands)
    if (const std::optional<Place>& where = command.*place)
      bytes[where->memory] =
          bytes[where->memory] |
          (command.kind == QueueCommand::kWrite ? bytes_in(command.data) : RangeSet(where->range));
  return bytes;
}

Coverage PassList::read_before(size_t index) const {
  return bytes_of_commands(index, &QueueCommand::from);
}

Coverage PassList::written_before(size_t index) const {
  return bytes_of_commands(index, &QueueCommand::to);
}

void PassList::record_commands(VkCommandBuffer cmd, size_t index) const {
  const BuiltPass& pass = passes_[index];
  uint64_t data_offset = 0;
  for (const QueueCommand& command : pass.source.commands) {
    if (command.kind == QueueCommand::kBarrier) record_application_barrier(cmd, command);
    // Vulkan lets two submissions overlap, but on an H100 one ends before the next starts.
    if (command.kind == QueueCommand::kWait || command.kind == QueueCommand::kSubmission)
      gpu::record_barrier(cmd);
    if (!command.to) continue;
    const RegionMemory& to = whole_.regions()[command.to->memory];
    const Range range = command.to->range;
    if (command.kind == QueueCommand::kCopy) {
      const RegionMemory& from = whole_.regions()[command.from->memory];
      record_bytes_copy(cmd, from.work().buffer(), from.start_offset() + command.from->range.begin,
                        to, range);
    } else if (command.kind == QueueCommand::kFill) {
      gpu::vk.CmdFillBuffer(cmd, to.work().buffer().handle(), to.start_offset() + range.begin,
                            range.size(), command.word);
    } else {
      // The application's barriers may be meant for the host, and here a copy does the writing.
      gpu::record_barrier(cmd);
      to.work().record_copy_from_image(cmd);
      for (const Extent& extent : command.data)
        record_bytes_copy(cmd, *pass.written_data,
                          std::exchange(data_offset, data_offset + extent.range.size()), to,
                          extent.range);
      to.work().record_copy_to_image(cmd);
      gpu::record_barrier(cmd);
    }
  }
}

void PassList::record(VkCommandBuffer cmd) const {
  for (size_t i = 0; i < size(); ++i) {
    record_commands(cmd, i);
    program(i).record(cmd);
  }
}

void PassList::change_push_constants(const Bytes& from, const Bytes& to) {
  for (BuiltPass& pass : passes_) {
    Bytes bytes = pass.program->shader.push_constants;
    for (size_t at = 0; at < from.size(); at += 4)
      if (std::memcmp(&from[at], &to[at], 4) != 0) std::memcpy(&bytes[at], &to[at], 4);
    pass.program->set_push_constants(bytes);
  }
}

std::pair<VkPipelineStageFlags, VkPipelineStageFlags> replayed_stages(const QueueCommand& barrier) {
  // The replay's queue may lack the graphics stages, which could still link two barriers.
  const auto stages = [](VkPipelineStageFlags given,
                         VkPipelineStageFlags if_none) -> VkPipelineStageFlags {
    if ((given & VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT) != 0)
      return VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    given &= VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    return given != 0 ? given : if_none;
  };
  return {stages(barrier.src_stages, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT),
          stages(barrier.dst_stages, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT)};
}

}  // namespace vkr
