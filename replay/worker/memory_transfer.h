// Uploads, reads back and compares the contents of device memory, through a staging buffer of
// bounded size.
#pragma once

#include <list>

#include "common/format/capture_folder.h"
#include "replay/gpu/buffer.h"
#include "replay/gpu/pipeline.h"

namespace vkr {

class MemoryTransfer {
 public:
  explicit MemoryTransfer(const gpu::Device& device) : device_(device) {}

  // Uploads the blob of each extent to the extent's range in `to`, with `offset` added to the
  // range. Extents that are uploaded a second time stay on the device, as far as they fit in an
  // eighth of its memory, and later uploads only copy them.
  void upload(const CaptureFolder& folder, const std::vector<Extent>& extents,
              const gpu::Buffer& to, uint64_t offset);

  // A callback that receives the range of a piece, its bytes in the first buffer, and its bytes in
  // the second buffer if there is one. Each range is split into pieces of 4 MiB, counted from its
  // start, and they are visited in order.
  using Visit = std::function<void(Range, std::span<uint8_t>, ByteView)>;
  void read(const gpu::Buffer& first, const gpu::Buffer* second, const std::vector<Range>& ranges,
            const Visit& visit);
  // Like read(), but the changes that `visit` makes to the first buffer's bytes are written back.
  void edit(const gpu::Buffer& first, const gpu::Buffer* second, const std::vector<Range>& ranges,
            const Visit& visit);

  // Returns ranges that include every byte in which `first` differs from `second`, or from the
  // repeated `word` if `second` is null. The ranges may include equal bytes too. The size of
  // `first` must be a multiple of 16.
  RangeSet find_differing_blocks(const gpu::Buffer& first, const gpu::Buffer* second,
                                 uint32_t word = 0);

 private:
  void upload_from_files(const CaptureFolder& folder, const std::vector<Extent>& extents,
                         const gpu::Buffer& to, uint64_t offset);
  bool make_room_to_keep(uint64_t size_bytes);
  void run(const gpu::Record& record) const;
  std::span<uint8_t> staging(uint64_t size_bytes);
  void visit_pieces(const gpu::Buffer& first, const gpu::Buffer* second,
                    const std::vector<Range>& ranges, const Visit& visit, bool writes_back);

  const gpu::Device& device_;
  std::optional<gpu::Buffer> staging_;
  std::optional<gpu::Pipeline> compare_pipeline_;
  // Both name an upload by a hash of its capture's path and its extents.
  std::set<std::string> uploaded_;
  // The bytes of each upload's extents, with no gaps between them. The last was used last.
  std::list<std::pair<std::string, gpu::Buffer>> kept_;
};

}  // namespace vkr
