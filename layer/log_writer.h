#pragma once

#include <optional>
#include <unordered_set>

#include "common/format/profile_log.h"

namespace vkr::layer {

struct Device;
struct SheetRun;

// Appends one device's dispatches to the file of VKREPLAY_PROFILE.
class LogWriter {
 public:
  // Marks the run as taken. Without `ticks`, its dispatches count and have no time.
  void add(const Device& device, SheetRun& run, std::span<const uint64_t> ticks);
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
