#include "layer/profiler.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "layer/bound_ranges.h"
#include "layer/device.h"
#include "layer/probe.h"
#include "layer/settings.h"
#include "layer/staging.h"

namespace vkr::layer {
namespace {

// As a replay has round its dispatch, and wider at the start, where anything may have come before.
void record_barrier(const Device& device, VkCommandBuffer cmd, VkPipelineStageFlags stages) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_SHADER_WRITE_BIT,
                                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  device.next.CmdPipelineBarrier(cmd, stages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

// At the bottom of the pipe, so it is written when all earlier work has ended.
void record_timestamp(const Device& device, VkCommandBuffer cmd, Timesheet& sheet) {
  device.next.CmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, sheet.pool.get(),
                                sheet.queries_used++);
}

uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

log::RunHead next_head(const Queue& queue) {
  static std::atomic<uint64_t> sequence = 0;
  return {sequence++, now_ns(), 0, queue.id};
}

}  // namespace

std::shared_ptr<Timesheet> Profiler::make_sheet(const Recording& recording) {
  std::shared_ptr<Timesheet> sheet(new Timesheet(), [this](Timesheet* done) {
    const std::unique_ptr<Timesheet> owner(done);
    if (done->pool.get() != VK_NULL_HANDLE)
      device_.guarded([&] {
        const std::lock_guard lock(spare_mutex_);
        spare_pools_.push_back(std::move(done->pool));
      });
  });
  sheet->clock = device_.facts.families.at(recording.family()).clock;
  sheet->simultaneous = recording.simultaneous();
  if (sheet->clock.valid_bits == 0 || recording.is_protected() || device_.facts.is_group)
    return sheet;
  const std::lock_guard lock(spare_mutex_);
  if (spare_pools_.empty()) {
    const VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                     VK_QUERY_TYPE_TIMESTAMP, Timesheet::kQueries};
    spare_pools_.push_back(VKR_CREATE(device_.next, device_.handle, QueryPool, info));
  }
  sheet->pool = std::move(spare_pools_.back());
  spare_pools_.pop_back();
  return sheet;
}

void Profiler::begin(VkCommandBuffer cmd, Recording& recording, const Shape& shape,
                     Pipeline& pipeline, uint32_t flags) {
  const Timesheet* full = recording.open_sheet;
  if (recording.disturbed) end_overlap(cmd, recording);
  if (full == nullptr ||
      (recording.overlapping == 0 && full->queries_used + 2 > Timesheet::kQueries)) {
    recording.open_sheet = recording.sheets.emplace_back(make_sheet(recording)).get();
    recording.follows_dispatch = false;
  }
  Timesheet& sheet = *recording.open_sheet;
  const size_t start = sheet.arguments.size();
  const Bytes& pushed = recording.state.push_constants;
  const uint32_t push_bytes = pipeline.layout ? pipeline.layout->push_bytes : 0;
  sheet.arguments.insert(sheet.arguments.end(), pushed.begin(), pushed.end());
  sheet.arguments.resize(start + push_bytes);
  if (settings().logs_ranges)
    append_bound_ranges(device_, recording.state, pipeline, sheet.arguments);
  const bool timed = sheet.pool.get() != VK_NULL_HANDLE && !recording.disturbed;
  sheet.lines.push_back(
      {&shape, flags | (timed ? +log::kTimed : 0), 0, {start, sheet.arguments.size()}, push_bytes});
  if (!timed) return;

  if (sheet.queries_used == 0)
    device_.next.CmdResetQueryPool(cmd, sheet.pool.get(), 0, Timesheet::kQueries);
  if (!settings().light) record_barrier(device_, cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  if (!settings().light || (!recording.follows_dispatch && recording.overlapping == 0))
    record_timestamp(device_, cmd, sheet);
  ++recording.overlapping;
}

// On NVIDIA a timestamp waits for the queue to drain, so the light mode has one only where the
// application waits for that too.
void Profiler::end(VkCommandBuffer cmd, Recording& recording) const {
  if (settings().light || recording.overlapping == 0) return;
  record_barrier(device_, cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  end_overlap(cmd, recording);
}

void Profiler::end_overlap(VkCommandBuffer cmd, Recording& recording) const {
  if (recording.overlapping == 0) return;
  Timesheet& sheet = *recording.open_sheet;
  for (Timesheet::Line& line : std::span(sheet.lines).last(recording.overlapping)) {
    line.end_query = sheet.queries_used;
    if (recording.overlapping > 1) line.flags |= log::kOverlapped;
  }
  record_timestamp(device_, cmd, sheet);
  recording.overlapping = 0;
  recording.follows_dispatch = true;
}

void Profiler::board(Flight& flight, const Recording& recording, const Queue& queue,
                     std::list<Readback>* readbacks) {
  if (recording.sheets.empty()) return;
  const std::lock_guard lock(mutex_);
  const size_t boarded_before = flight.runs.size();
  for (const std::shared_ptr<Timesheet>& sheet : recording.sheets) {
    const std::shared_ptr<SheetRun> last = sheet->last_run.lock();
    if (last && !last->taken && sheet->simultaneous) collect_locked();
    if (last && !last->taken) {
      // Nothing of ours can go between two runs of a secondary in one primary.
      const bool in_this_buffer = flight.runs.size() > boarded_before &&
                                  last->head.sequence >= flight.runs[boarded_before]->head.sequence;
      if (!sheet->simultaneous)
        read_and_log(*last);  // It could not be submitted again if it were still running.
      else if (in_this_buffer || readbacks == nullptr || sheet->queries_used == 0)
        log_.add(device_, *last, {});
      else
        save_by_copy(last, recording.family(), *readbacks);
    }
    sheet->last_run =
        flight.runs.emplace_back(std::make_shared<SheetRun>(SheetRun{sheet, next_head(queue)}));
  }
  if (flight.fence.get() != VK_NULL_HANDLE) return;
  if (spare_fences_.empty())
    spare_fences_.push_back(VKR_CREATE(device_.next, device_.handle, Fence,
                                       VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}));
  flight.fence = std::move(spare_fences_.back());
  spare_fences_.pop_back();
}

void Profiler::save_by_copy(const std::shared_ptr<SheetRun>& run, uint32_t family,
                            std::list<Readback>& readbacks) {
  const Timesheet& sheet = *run->sheet;
  const auto copy =
      std::make_shared<Staging>(device_, std::vector{uint64_t{8} * sheet.queries_used});
  const auto deliver = [this, run](std::span<const uint64_t> ticks) {
    const std::lock_guard lock(mutex_);
    log_.add(device_, *run, ticks);
    log_.flush();
  };
  device_.readbacks.start();
  readbacks.emplace_back(
      device_, family,
      [&](VkCommandBuffer cmd) {
        record_full_barrier(device_, cmd);
        device_.next.CmdCopyQueryPoolResults(cmd, sheet.pool.get(), 0, sheet.queries_used,
                                             copy->slots()[0].buffer, copy->slots()[0].offset, 8,
                                             VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
      },
      [deliver, copy](Readback::Outcome outcome) {
        const bool ran = outcome == Readback::kRan;
        copy->invalidate();
        const ByteView bytes = copy->slots()[0].bytes;
        deliver({reinterpret_cast<const uint64_t*>(bytes.data()), ran ? bytes.size() / 8 : 0});
      },
      [deliver](const std::string&) { deliver({}); });
  run->taken = true;
}

void Profiler::read_and_log(SheetRun& run) {
  const Timesheet& sheet = *run.sheet;
  std::array<uint64_t, Timesheet::kQueries> ticks{};
  const bool read = sheet.queries_used > 0 &&
                    device_.next.GetQueryPoolResults(device_.handle, sheet.pool.get(), 0,
                                                     sheet.queries_used, sizeof ticks, ticks.data(),
                                                     8, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
  log_.add(device_, run, std::span(ticks).first(read ? sheet.queries_used : 0));
}

void Profiler::launch(Flight& flight) noexcept try {
  // For an application that never waits where we see it.
  constexpr size_t kMaxUnread = 16;
  const std::lock_guard lock(mutex_);
  Device::finish_at_exit();
  flights_.push_back(std::move(flight));
  if (flights_.size() > kMaxUnread) collect_locked();
} catch (const std::exception& error) {
  device_.fail(error.what());
}

void Profiler::collect_locked() {
  collected_at_ns_ = now_ns();
  std::vector<uint32_t> busy_queues;
  flights_.remove_if([&](Flight& flight) {
    const uint32_t queue = flight.runs[0]->head.queue;
    if (std::ranges::find(busy_queues, queue) != busy_queues.end()) return false;
    if (device_.next.GetFenceStatus(device_.handle, flight.fence.get()) != VK_SUCCESS) {
      busy_queues.push_back(queue);
      return false;
    }
    for (const std::shared_ptr<SheetRun>& run : flight.runs)
      if (!run->taken) read_and_log(*run);
    if (device_.next.ResetFences(device_.handle, 1, flight.fence.address()) == VK_SUCCESS)
      spare_fences_.push_back(std::move(flight.fence));
    return true;
  });
  log_.flush();
}

void Profiler::collect() {
  constexpr uint64_t kLightPauseNs = 20'000'000;
  const std::lock_guard lock(mutex_);
  if (!settings().light || now_ns() - collected_at_ns_ > kLightPauseNs) collect_locked();
}

void Profiler::finish() {
  constexpr uint64_t kPatienceNs = 200'000'000;
  const std::lock_guard lock(mutex_);
  for (const Flight& flight : flights_)
    if (device_.next.WaitForFences(device_.handle, 1, flight.fence.address(), VK_TRUE,
                                   kPatienceNs) != VK_SUCCESS)
      break;
  collect_locked();
  for (const Flight& flight : flights_)
    for (const std::shared_ptr<SheetRun>& run : flight.runs)
      if (!run->taken) log_.add(device_, *run, {});
  log_.flush();
}

}  // namespace vkr::layer
