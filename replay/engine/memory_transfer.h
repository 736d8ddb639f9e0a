// Moves and compares the contents of device memory, through host memory of a bounded size.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/gpu/buffer.h"
#include "replay/gpu/pipeline.h"

namespace vkr {

class MemoryTransfer {
 public:
  explicit MemoryTransfer(const gpu::Device& device) : device_(device) {}

  // Each extent goes `offset` bytes further than its place says.
  void upload(const CaptureFolder& folder, const std::vector<Extent>& extents,
              const gpu::Buffer& to, uint64_t offset);

  // Is given a piece of the first buffer, and the same of the second if there is one. A range's
  // pieces come in order, and start a multiple of 4 MiB into it.
  using Visit = std::function<void(Range, std::span<uint8_t>, ByteView)>;
  void read(const gpu::Buffer& first, const gpu::Buffer* second, const std::vector<Range>& ranges,
            const Visit& visit);
  // What `visit` leaves in the first goes back.
  void edit(const gpu::Buffer& first, const gpu::Buffer* second, const std::vector<Range>& ranges,
            const Visit& visit);

  // At least the bytes in which `first` differs from `second`, or else from a repeated `word`.
  // The size is a multiple of 16.
  RangeSet suspects(const gpu::Buffer& first, const gpu::Buffer* second, uint32_t word = 0);

 private:
  void run(const gpu::Record& record) const;
  std::span<uint8_t> staging(uint64_t size_bytes);
  void pass(const gpu::Buffer& first, const gpu::Buffer* second, const std::vector<Range>& ranges,
            const Visit& visit, bool writes_back);

  const gpu::Device& device_;
  std::optional<gpu::Buffer> staging_;
  std::optional<gpu::Pipeline> comparer_;
};

}  // namespace vkr
