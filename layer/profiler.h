// Times a device's dispatches, by timestamps in the application's own command buffers. It has no
// thread: results are read when the application submits more, or learns that work is done.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "common/vulkan/owned.h"
#include "common/vulkan/timestamps.h"
#include "layer/log_writer.h"
#include "layer/readback.h"
#include "layer/recording.h"

namespace vkr::layer {

struct SheetRun;

// Some dispatches that follow each other in one command buffer, and the queries round them.
struct Timesheet {
  static constexpr uint32_t kQueries = 64;
  struct Line {
    const Shape* shape;
    uint32_t flags;      // log::Flag
    uint32_t end_query;  // The one before it has the start.
    Range arguments;
    uint32_t push_bytes;
  };

  Owned<VkQueryPool> pool;  // Null where there are no timestamps.
  Clock clock;
  bool simultaneous = false;
  uint32_t queries_used = 0;
  std::vector<Line> lines;
  Bytes arguments;
  std::weak_ptr<SheetRun> last_run;
};

// One execution of a sheet.
struct SheetRun {
  std::shared_ptr<Timesheet> sheet;
  log::RunHead head;
  bool taken = false;  // Its times are logged, or a readback will log them.
};

// The runs of one submission.
struct Flight {
  std::vector<std::shared_ptr<SheetRun>> runs;
  Owned<VkFence> fence;
};

class Profiler {
 public:
  explicit Profiler(Device& device) : device_(device) {}

  // Round a dispatch that is being recorded.
  void begin(VkCommandBuffer cmd, Recording& recording, const Shape& shape, Pipeline& pipeline,
             uint32_t flags);
  void end(VkCommandBuffer cmd, Recording& recording) const;
  // Before a command that the dispatches so far do not overlap with, and at the end.
  void end_overlap(VkCommandBuffer cmd, Recording& recording) const;

  // For a command buffer that is being submitted. Where it may still be running, its times would be
  // overwritten; `readbacks`, unless null, then gets one that saves them and must run before it.
  void board(Flight& flight, const Recording& recording, const Queue& queue,
             std::list<Readback>* readbacks);
  // Once the flight's fence is submitted.
  void launch(Flight& flight) noexcept;
  // Logs what the GPU has finished. The light mode puts that off if it has just done so.
  void collect();
  // That, and the rest without times.
  void finish();

 private:
  std::shared_ptr<Timesheet> make_sheet(const Recording& recording);
  void collect_locked();
  void read_and_log(SheetRun& run);
  void save_by_copy(const std::shared_ptr<SheetRun>& run, uint32_t family,
                    std::list<Readback>& readbacks);

  Device& device_;
  std::mutex spare_mutex_;
  std::vector<Owned<VkQueryPool>> spare_pools_;
  std::mutex mutex_;
  std::vector<Owned<VkFence>> spare_fences_;
  LogWriter log_;
  std::list<Flight> flights_;
  uint64_t collected_at_ns_ = 0;
};

}  // namespace vkr::layer
