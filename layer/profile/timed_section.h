// The timestamp queries that the profiler has recorded into a command buffer.
#pragma once

#include <memory>
#include <vector>

#include "common/format/profile_log.h"
#include "common/vulkan/owned.h"
#include "common/vulkan/timestamps.h"
#include "layer/state/shapes.h"

namespace vkr::layer {

struct SectionRun;

// Consecutive dispatches of one command buffer whose timestamps share a query pool.
struct TimedSection {
  static constexpr uint32_t kQueries = 64;
  struct Dispatch {
    const Shape* shape;
    uint32_t flags;       // Bits of log::Flag.
    uint32_t end_query;   // The query before this one holds the start time.
    Range arguments;      // Its part of TimedSection::arguments.
    uint32_t push_bytes;  // How much of that part is push constants.
  };

  Owned<VkQueryPool> pool;  // Null if the command buffer cannot write timestamps.
  Clock clock;
  bool simultaneous = false;  // The command buffer may be submitted while it is still running.
  uint32_t queries_used = 0;
  std::vector<Dispatch> dispatches;
  Bytes arguments;  // For each dispatch, its push constants and then its log::BoundRanges.
  std::weak_ptr<SectionRun> last_run;
};

// One execution of a section.
struct SectionRun {
  std::shared_ptr<TimedSection> section;
  log::RunHead head;
  bool handled = false;  // It is in the log, or a readback will put it there.
};

// The profiler's state for one command buffer.
struct CommandBufferTiming {
  void reset() {
    sections.clear();
    open_section = nullptr;
    open_dispatches = 0;
    follows_dispatch = may_overlap = has_capture_copies = false;
  }

  void execute(const CommandBufferTiming& secondary) {
    sections.insert(sections.end(), secondary.sections.begin(), secondary.sections.end());
    open_section = nullptr;
    has_capture_copies = has_capture_copies || secondary.has_capture_copies;
  }

  // In the order of execution. The sections of a secondary command buffer are shared with it.
  std::vector<std::shared_ptr<TimedSection>> sections;
  TimedSection* open_section = nullptr;  // The one to which the next dispatch is added.
  uint32_t open_dispatches = 0;          // How many dispatches still need their end timestamp.
  // No other work was recorded after the last timestamp, so it can also start the next dispatch.
  bool follows_dispatch = false;
  // The application has recorded no barrier and no other work since its last dispatch.
  bool may_overlap = false;
  // The copies for a capture evict the GPU's caches, so no dispatch from then on is timed.
  bool has_capture_copies = false;
};

}  // namespace vkr::layer
