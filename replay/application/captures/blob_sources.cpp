#include "replay/application/captures/blob_sources.h"

#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/format/extents.h"
#include "replay/model/differences.h"

namespace vkr {

void BlobSources::add(const CaptureFolder& folder) {
  for (const auto& [blob, size_bytes] : blobs_of(folder.stored())) owners_[blob] = &folder;
}

std::vector<Extent> BlobSources::filled(Range range, uint32_t word) {
  const std::string name = strf("fill {}", word);
  fills_[name] = word;
  std::vector<Extent> extents;
  for (uint64_t at = range.begin; at < range.end; at += kMaxExtentBytes)
    extents.push_back({{at, std::min(at + kMaxExtentBytes, range.end)}, name});
  return extents;
}

Bytes BlobSources::read(const Extent& extent) const {
  Bytes bytes(extent.range.size());
  if (const auto fill = fills_.find(extent.blob); fill != fills_.end())
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = fill->second >> (extent.blob_offset + i) % 4 * 8;
  else
    owners_.at(extent.blob)->read(extent, bytes);
  return bytes;
}

RangeSet BlobSources::differing(const std::vector<Extent>& a, const std::vector<Extent>& b) const {
  RangeSet all;
  for (const Extent& extent : b) {
    Bytes bytes;
    for (const Extent& other : part_of(a, RangeSet(extent.range))) {
      const uint64_t skipped = other.range.begin - extent.range.begin;
      if (other.blob == extent.blob && other.blob_offset == extent.blob_offset + skipped) continue;
      if (bytes.empty()) bytes = read(extent);
      const uint64_t size_bytes = other.range.size();
      all = all | moved_part(measure::differing_bytes(read(other),
                                                      ByteView(bytes).subspan(skipped, size_bytes)),
                             {0, size_bytes}, other.range.begin);
    }
  }
  return all;
}

void BlobSources::store(std::vector<Extent>& extents, CaptureWriter& writer) const {
  std::vector<std::vector<Extent>> stored(extents.size());
  parallel_for(extents.size(), [&](size_t i) {
    const Extent& extent = extents[i];
    stored[i] =
        fills_.contains(extent.blob)
            ? moved_part(writer.store(read(extent)), {0, extent.range.size()}, extent.range.begin)
            : writer.store_part(*owners_.at(extent.blob), {extent}, RangeSet(extent.range), false);
  });
  extents.clear();
  for (const std::vector<Extent>& some : stored)
    extents.insert(extents.end(), some.begin(), some.end());
}

}  // namespace vkr
