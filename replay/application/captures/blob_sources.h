// The blobs of several captures, from which a new capture takes parts.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/capture_writer.h"

namespace vkr {

class BlobSources {
 public:
  // The folder must outlive this object.
  void add(const CaptureFolder& folder);
  // Returns extents that hold a repeated word. The range must start at a whole word.
  std::vector<Extent> filled(Range range, uint32_t word);

  // Returns the bytes in which `b` differs from `a`, where both have contents.
  RangeSet differing(const std::vector<Extent>& a, const std::vector<Extent>& b) const;
  // Writes the bytes of the extents, and no others, and makes the extents name the new blobs.
  void store(std::vector<Extent>& extents, CaptureWriter& writer) const;

 private:
  Bytes read(const Extent& extent) const;

  std::map<std::string, const CaptureFolder*> owners_;  // The keys of both are blobs.
  std::map<std::string, uint32_t> fills_;
};

}  // namespace vkr
