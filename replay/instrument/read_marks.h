// Notes which bytes of its bound buffers a shader reads.
#pragma once

#include "replay/instrument/access_path.h"

namespace vkr {

class ReadMarks {
 public:
  ReadMarks(const Analysis& analysis, const Capture& capture);

  // Whether all of its reads can be followed.
  bool follows(const spirv::Resource& resource) const { return followed_.contains(&resource); }
  InstrumentedShader instrument();
  // For each region. Within a page, what lies between two reads counts too.
  std::vector<RangeSet> read(const Words& report) const;

 private:
  const Analysis& analysis_;
  const Capture& capture_;
  std::vector<AccessPath> paths_;
  std::set<const spirv::Resource*> followed_;
  std::vector<std::pair<const View*, uint32_t>> tables_;  // Where each is in the report.
};

}  // namespace vkr
