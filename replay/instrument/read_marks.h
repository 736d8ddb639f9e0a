// Instruments a shader to record which bytes of its bound buffers it reads.
#pragma once

#include "replay/instrument/access_path.h"

namespace vkr {

class ReadMarks {
 public:
  ReadMarks(const Analysis& analysis, const Capture& capture);

  // Whether every read of this binding is recorded.
  bool follows(const spirv::Resource& resource) const { return followed_.contains(&resource); }
  InstrumentedShader instrument();
  // Returns the bytes that were read, for each region of the capture. Within one page of 4 KiB, the
  // bytes between two reads count as read too.
  std::vector<RangeSet> read(const Words& report) const;

 private:
  const Analysis& analysis_;
  const Capture& capture_;
  std::vector<AccessPath> paths_;
  std::set<const spirv::Resource*> followed_;
  // Each recorded descriptor, with the index at which its table starts in the report buffer.
  std::vector<std::pair<const View*, uint32_t>> tables_;
};

}  // namespace vkr
