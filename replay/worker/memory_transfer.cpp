#include "replay/worker/memory_transfer.h"

#include <algorithm>
#include <bit>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "replay/process/progress.h"
#include "replay/worker/protocol/activity.h"

namespace vkr {
namespace {

// A smaller upload takes no longer than a copy. A device may allow only 4096 allocations.
constexpr uint64_t kLeastKeptBytes = 1 << 20;
constexpr size_t kMaxKeptUploads = 256;
// This is enough for every thread to decompress a blob at once. Pinning more host memory would cost
// more time than it saves.
constexpr uint64_t kStagingBytes = 64 << 20;
constexpr uint64_t kPieceBytes = 4 << 20;
// For a smaller buffer, reading all of it back is faster than comparing it on the GPU first.
constexpr uint64_t kWorthComparingBytes = 2 << 20;
// The number of bytes that one workgroup of the kernel compares. Each such block has one flag.
constexpr uint64_t kBlockBytes = 128 * 16;

Words flag_differences_kernel() {
  return
#include "replay/worker/kernels/flag_differences.spv.inc"
      ;
}

void record_copies(VkCommandBuffer cmd, const gpu::Buffer& from, const gpu::Buffer& to,
                   const std::vector<VkBufferCopy>& copies) {
  gpu::vk.CmdCopyBuffer(cmd, from.handle(), to.handle(), copies.size(), copies.data());
}

}  // namespace

void MemoryTransfer::run(const gpu::Record& record) const {
  const process::Activity activity("copying memory");
  device_.run(record);
}

std::span<uint8_t> MemoryTransfer::staging(uint64_t size_bytes) {
  if (!staging_ || staging_->size_bytes() < size_bytes)
    staging_.emplace(device_, std::bit_ceil(std::max<uint64_t>(size_bytes, 1 << 16)),
                     gpu::Placement::for_host());
  return staging_->bytes();
}

bool MemoryTransfer::make_room_to_keep(uint64_t size_bytes) {
  const VkPhysicalDeviceMemoryProperties& memory = device_.physical().memory;
  uint64_t room_bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      room_bytes = std::max(room_bytes, heap.size / 8);
  if (size_bytes > room_bytes) return false;
  uint64_t needed_bytes = size_bytes;
  for (const auto& [name, buffer] : kept_) needed_bytes += buffer.size_bytes();
  for (; needed_bytes > room_bytes || kept_.size() >= kMaxKeptUploads; kept_.pop_front())
    needed_bytes -= kept_.front().second.size_bytes();
  return true;
}

void MemoryTransfer::upload(const CaptureFolder& folder, const std::vector<Extent>& extents,
                            const gpu::Buffer& to, uint64_t offset) {
  std::string text = folder.root().string();
  std::vector<VkBufferCopy> copies;
  uint64_t size_bytes = 0;
  for (const Extent& extent : extents) {
    text += strf(" {}@{}+{}", extent.blob, extent.blob_offset, extent.range.size());
    copies.push_back({size_bytes, offset + extent.range.begin, extent.range.size()});
    size_bytes += extent.range.size();
  }
  const std::string name = long_hash(bytes_of(text));
  const auto kept = std::ranges::find(kept_, name, [](const auto& one) { return one.first; });
  if (kept != kept_.end()) {
    kept_.splice(kept_.end(), kept_, kept);
    return run([&](VkCommandBuffer cmd) { record_copies(cmd, kept->second, to, copies); });
  }
  upload_from_files(folder, extents, to, offset);
  if (size_bytes < kLeastKeptBytes || uploaded_.insert(name).second ||
      !make_room_to_keep(size_bytes))
    return;
  try {
    kept_.emplace_back(name, gpu::Buffer(device_, size_bytes, gpu::Placement::on_device()));
  } catch (const Error&) {
    // The replay itself needs the memory more.
    return kept_.clear();
  }
  for (VkBufferCopy& copy : copies) std::swap(copy.srcOffset, copy.dstOffset);
  run([&](VkCommandBuffer cmd) { record_copies(cmd, to, kept_.back().second, copies); });
}

void MemoryTransfer::upload_from_files(const CaptureFolder& folder,
                                       const std::vector<Extent>& extents, const gpu::Buffer& to,
                                       uint64_t offset) {
  for (size_t begin = 0, end = 0; begin < extents.size(); begin = end) {
    std::vector<VkBufferCopy> copies;
    uint64_t used_bytes = 0;
    for (; end < extents.size() && used_bytes + extents[end].range.size() <= kStagingBytes; ++end) {
      copies.push_back({used_bytes, offset + extents[end].range.begin, extents[end].range.size()});
      used_bytes += extents[end].range.size();
    }
    const std::span<uint8_t> staged = staging(used_bytes);
    parallel_for(copies.size(), [&](size_t i) {
      folder.read(extents[begin + i], staged.subspan(copies[i].srcOffset, copies[i].size));
    });
    run([&](VkCommandBuffer cmd) { record_copies(cmd, *staging_, to, copies); });
    if (end < extents.size())
      process::progress(strf("loading {} of {}", size_text(extents[end].range.begin),
                             size_text(to.size_bytes())));
  }
}

void MemoryTransfer::read(const gpu::Buffer& first, const gpu::Buffer* second,
                          const std::vector<Range>& ranges, const Visit& visit) {
  visit_pieces(first, second, ranges, visit, false);
}

void MemoryTransfer::edit(const gpu::Buffer& first, const gpu::Buffer* second,
                          const std::vector<Range>& ranges, const Visit& visit) {
  visit_pieces(first, second, ranges, visit, true);
}

void MemoryTransfer::visit_pieces(const gpu::Buffer& first, const gpu::Buffer* second,
                                  const std::vector<Range>& ranges, const Visit& visit,
                                  bool writes_back) {
  std::vector<Range> pieces;
  for (const Range& range : ranges)
    for (uint64_t at = range.begin; at < range.end; at += kPieceBytes)
      pieces.push_back({at, std::min(at + kPieceBytes, range.end)});
  for (size_t begin = 0, end = 0; begin < pieces.size(); begin = end) {
    std::vector<VkBufferCopy> copies;
    uint64_t used_bytes = 0;
    for (; end < pieces.size() && used_bytes + pieces[end].size() <= kStagingBytes / 2; ++end) {
      copies.push_back({pieces[end].begin, used_bytes, pieces[end].size()});
      used_bytes += pieces[end].size();
    }
    const std::span<uint8_t> staged = staging(second != nullptr ? 2 * used_bytes : used_bytes);
    run([&](VkCommandBuffer cmd) {
      record_copies(cmd, first, *staging_, copies);
      if (second == nullptr) return;
      std::vector<VkBufferCopy> second_copies = copies;
      for (VkBufferCopy& copy : second_copies) copy.dstOffset += used_bytes;
      record_copies(cmd, *second, *staging_, second_copies);
    });
    for (VkBufferCopy& copy : copies) {
      visit(
          {copy.srcOffset, copy.srcOffset + copy.size}, staged.subspan(copy.dstOffset, copy.size),
          second != nullptr ? staged.subspan(used_bytes + copy.dstOffset, copy.size) : ByteView());
      std::swap(copy.srcOffset, copy.dstOffset);
    }
    if (writes_back)
      run([&](VkCommandBuffer cmd) { record_copies(cmd, *staging_, first, copies); });
  }
}

RangeSet MemoryTransfer::find_differing_blocks(const gpu::Buffer& first, const gpu::Buffer* second,
                                               uint32_t word) {
  const uint64_t size_bytes = first.size_bytes();
  if (size_bytes < kWorthComparingBytes) return RangeSet({0, size_bytes});
  const auto blocks_in = [](uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; };
  const gpu::Buffer flags(device_, 4 * blocks_in(size_bytes), gpu::Placement::on_device());
  std::vector<gpu::DescriptorSets> sets;
  for (uint64_t at = 0; at < size_bytes; at += gpu::kChunkBytes) {
    const uint64_t range = std::min(gpu::kChunkBytes, size_bytes - at);
    std::vector<gpu::Binding> bindings;
    for (const VkDescriptorBufferInfo& part :
         {VkDescriptorBufferInfo{first.handle(), at, range},
          {(second != nullptr ? *second : first).handle(), at, range},
          {flags.handle(), 4 * blocks_in(at), 4 * blocks_in(range)}})
      bindings.push_back(
          {0, static_cast<uint32_t>(bindings.size()), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{part}}});
    if (!compare_pipeline_)
      compare_pipeline_.emplace(
          device_,
          Shader{
              .label = "compare", .spirv = flag_differences_kernel(), .push_constants = Bytes(32)},
          bindings);
    sets.emplace_back(device_, compare_pipeline_->layout(), bindings);
  }
  Words push_constants(4, second != nullptr ? UINT32_MAX : 0);
  push_constants.resize(8, second != nullptr ? 0 : word);
  run([&](VkCommandBuffer cmd) {
    gpu::vk.CmdFillBuffer(cmd, flags.handle(), 0, VK_WHOLE_SIZE, 0);
    for (size_t i = 0; i < sets.size(); ++i) {
      device_.count_transfer(cmd, 2 * gpu::kChunkBytes);
      gpu::record_barrier(cmd);
      compare_pipeline_->bind(cmd, sets[i]);
      gpu::vk.CmdPushConstants(cmd, compare_pipeline_->layout().handle(),
                               VK_SHADER_STAGE_COMPUTE_BIT, 0, 32, push_constants.data());
      gpu::vk.CmdDispatch(
          cmd, blocks_in(std::min(gpu::kChunkBytes, size_bytes - i * gpu::kChunkBytes)), 1, 1);
    }
  });
  RangeSet found;
  read(flags, nullptr, {{0, flags.size_bytes()}}, [&](Range piece, ByteView words, ByteView) {
    for (uint64_t at = 0; at < words.size(); at += 4) {
      const uint64_t start = (piece.begin + at) / 4 * kBlockBytes;
      if (words[at] != 0) found.add({start, std::min(start + kBlockBytes, size_bytes)});
    }
  });
  return found.coarsened(4096);
}

}  // namespace vkr
