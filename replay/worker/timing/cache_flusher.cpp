#include "replay/worker/timing/cache_flusher.h"

namespace vkr {
namespace {

Words touch_memory_kernel() {
  return
#include "replay/worker/kernels/touch_memory.spv.inc"
      ;
}

// The number of bytes that one workgroup of the kernel handles.
constexpr uint64_t kGroupBytes = 128 * 16;

}  // namespace

void CacheFlusher::add_other_memory(uint64_t size_bytes, bool rewrite) {
  size_bytes = size_bytes / kGroupBytes * kGroupBytes;
  other_bytes_ += size_bytes;
  while (size_bytes > 0) {
    if (other_buffers_.empty() || last_buffer_used_bytes_ == gpu::kChunkBytes) {
      VkBuffer buffer =
          other_buffers_.emplace_back(device_, gpu::kChunkBytes, gpu::Placement::on_device())
              .handle();
      device_.run([&](VkCommandBuffer cmd) {
        gpu::vk.CmdFillBuffer(cmd, buffer, 0, VK_WHOLE_SIZE, 0x12345678);
      });
      last_buffer_used_bytes_ = 0;
    }
    const Range range{last_buffer_used_bytes_,
                      std::min(gpu::kChunkBytes, last_buffer_used_bytes_ + size_bytes)};
    add(other_buffers_.back(), range, rewrite);
    last_buffer_used_bytes_ = range.end;
    size_bytes -= range.size();
  }
}

void CacheFlusher::add(const gpu::Buffer& buffer, Range range, bool rewrite) {
  if (!scratch_) scratch_.emplace(device_, 16, gpu::Placement::on_device());
  for (uint64_t at = range.begin / 256 * 256; at + 16 <= range.end; at += gpu::kChunkBytes) {
    const VkDescriptorBufferInfo part{buffer.handle(), at,
                                      std::min(gpu::kChunkBytes, range.end - at)};
    const VkDescriptorBufferInfo scratch{scratch_->handle(), 0, VK_WHOLE_SIZE};
    const std::vector<gpu::Binding> bindings{
        {0, 0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{part}}},
        {0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{rewrite ? part : scratch}}}};
    std::optional<gpu::Pipeline>& pipeline = pipelines_[rewrite];
    if (!pipeline) {
      Shader shader{"flush", touch_memory_kernel()};
      shader.state.specialization[0] = {rewrite, 0, 0, 0};
      pipeline.emplace(device_, shader, bindings);
    }
    steps_.push_back({{device_, pipeline->layout(), bindings},
                      static_cast<uint32_t>((part.range + kGroupBytes - 1) / kGroupBytes),
                      rewrite});
  }
}

void CacheFlusher::record(VkCommandBuffer cmd, void (*record_barrier)(VkCommandBuffer)) const {
  for (const Step& step : steps_) {
    device_.count_transfer(cmd, step.groups * kGroupBytes);
    pipelines_[step.rewrite]->bind(cmd, step.sets);
    gpu::vk.CmdDispatch(cmd, step.groups, 1, 1);
    record_barrier(cmd);
  }
}

}  // namespace vkr
