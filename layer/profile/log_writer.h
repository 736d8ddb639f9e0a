// Writes the profile log, whose format is in layer/profile/timed_section.h.
#pragma once

#include <optional>
#include <unordered_set>

#include "layer/profile/timed_section.h"

namespace vkr::layer {

struct Device;

// Appends the dispatches of one device to the file that VKREPLAY_PROFILE names.
class LogWriter {
 public:
  // Buffers the dispatches of `run` and marks it as handled. `ticks` are the results of its
  // queries. If `ticks` is empty, the dispatches are logged without times.
  void add(const Device& device, SectionRun& run, std::span<const uint64_t> ticks);
  // Writes what is buffered. The first failure is reported, and nothing is written after it.
  void flush();

 private:
  void add_block(log::Kind kind, ByteView head, ByteView rest = {});

  Bytes unwritten_;
  bool failed_ = false;
  uint64_t process_ = 0;
  uint32_t device_id_ = 0;
  std::optional<uint64_t> first_tick_;
  std::unordered_set<uint32_t> shapes_;
  std::unordered_set<uint64_t> arguments_;
};

}  // namespace vkr::layer
