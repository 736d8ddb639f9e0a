#include "layer/profile/profiler.h"

#include <algorithm>
#include <array>

#include "common/vulkan/dispatch_barrier.h"
#include "layer/base/settings.h"
#include "layer/gpu/barrier.h"
#include "layer/gpu/staging.h"
#include "layer/profile/bound_ranges.h"
#include "layer/profile/log_stamps.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// Isolates a dispatch with the same barrier that replay uses. Before the dispatch, `stages` covers
// all commands, because any kind of work may precede it.
void record_barrier(const Device& device, VkCommandBuffer cmd, VkPipelineStageFlags stages) {
  device.next.CmdPipelineBarrier(cmd, stages, stages, 0, 1, &kDispatchBarrier, 0, nullptr, 0,
                                 nullptr);
}

// A bottom-of-pipe timestamp is written when all earlier work has finished.
void record_timestamp(const Device& device, VkCommandBuffer cmd, TimedSection& section) {
  device.next.CmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, section.pool.get(),
                                section.queries_used++);
}

log::RunHead next_head(const Queue& queue) {
  static std::atomic<uint64_t> sequence = 0;
  return {sequence++, host_time_ns(), 0, queue.id};
}

}  // namespace

std::shared_ptr<TimedSection> Profiler::make_section(const Recording& recording) {
  // The deleter keeps the query pool for reuse.
  std::shared_ptr<TimedSection> section(new TimedSection(), [this](TimedSection* done) {
    const std::unique_ptr<TimedSection> owner(done);
    if (done->pool.get() != VK_NULL_HANDLE)
      device_.guarded([&] {
        const std::lock_guard lock(spare_mutex_);
        spare_pools_.push_back(std::move(done->pool));
      });
  });
  section->clock = device_.facts.families.at(recording.family()).clock;
  section->simultaneous = recording.simultaneous();
  if (section->clock.valid_bits == 0 || recording.is_protected() || device_.facts.is_group)
    return section;
  const std::lock_guard lock(spare_mutex_);
  if (spare_pools_.empty()) {
    const VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                     VK_QUERY_TYPE_TIMESTAMP, TimedSection::kQueries};
    spare_pools_.push_back(VKR_CREATE(device_.next, device_.handle, QueryPool, info));
  }
  section->pool = std::move(spare_pools_.back());
  spare_pools_.pop_back();
  return section;
}

void Profiler::begin(VkCommandBuffer cmd, const Recording& recording, CommandBufferTiming& timing,
                     const Shape& shape, Pipeline& pipeline, uint32_t flags) {
  const TimedSection* current = timing.open_section;
  if (timing.has_capture_copies) end_overlap(cmd, timing);
  if (current == nullptr ||
      (timing.open_dispatches == 0 && current->queries_used + 2 > TimedSection::kQueries)) {
    timing.open_section = timing.sections.emplace_back(make_section(recording)).get();
    timing.follows_dispatch = false;
  }
  TimedSection& section = *timing.open_section;
  const size_t start = section.arguments.size();
  const Bytes& pushed = recording.state.push_constants;
  const uint32_t push_bytes = pipeline.layout ? pipeline.layout->push_bytes : 0;
  section.arguments.insert(section.arguments.end(), pushed.begin(), pushed.end());
  section.arguments.resize(start + push_bytes);
  if (settings().logs_ranges)
    append_bound_ranges(device_, recording.state, pipeline, section.arguments);
  const bool timed = section.pool.get() != VK_NULL_HANDLE && !timing.has_capture_copies;
  if (timing.open_dispatches > 0) flags |= log::kJoinsPrevious;
  if (std::exchange(timing.may_overlap, true))
    flags |= log::kNoBarrierBefore;
  else if (timing.open_dispatches > 0)
    flags |= log::kTimedAcrossBarrier;
  section.dispatches.push_back({&shape,
                                flags | (timed ? +log::kTimed : 0),
                                0,
                                {start, section.arguments.size()},
                                push_bytes});
  if (!timed) return;

  if (section.queries_used == 0)
    device_.next.CmdResetQueryPool(cmd, section.pool.get(), 0, TimedSection::kQueries);
  if (!settings().light) record_barrier(device_, cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  if (!settings().light || (!timing.follows_dispatch && timing.open_dispatches == 0))
    record_timestamp(device_, cmd, section);
  ++timing.open_dispatches;
}

// On NVIDIA, a timestamp waits for the queue to drain. The light mode therefore writes none here,
// and leaves it to end_overlap(), where the application waits too.
void Profiler::end(VkCommandBuffer cmd, CommandBufferTiming& timing) const {
  if (settings().light || timing.open_dispatches == 0) return;
  record_barrier(device_, cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  end_overlap(cmd, timing);
}

void Profiler::end_overlap(VkCommandBuffer cmd, CommandBufferTiming& timing) const {
  if (timing.open_dispatches == 0) return;
  TimedSection& section = *timing.open_section;
  for (TimedSection::Dispatch& dispatch :
       std::span(section.dispatches).last(timing.open_dispatches)) {
    dispatch.end_query = section.queries_used;
    if (timing.open_dispatches > 1) dispatch.flags |= log::kOverlapped;
  }
  record_timestamp(device_, cmd, section);
  timing.open_dispatches = 0;
  timing.follows_dispatch = true;
}

void Profiler::add_command_buffer(ProfiledSubmission& submission, const CommandBufferTiming& timing,
                                  uint32_t family, const Queue& queue,
                                  std::list<Readback>* readbacks) {
  if (timing.sections.empty()) return;
  const std::lock_guard lock(mutex_);
  const size_t runs_before = submission.runs.size();
  for (const std::shared_ptr<TimedSection>& section : timing.sections) {
    const std::shared_ptr<SectionRun> last = section->last_run.lock();
    if (last && !last->handled && section->simultaneous) collect_locked();
    if (last && !last->handled) {
      // If a secondary command buffer runs twice in one primary, the layer cannot insert a copy
      // between the two runs. The first run is then logged without times.
      const bool in_this_buffer =
          submission.runs.size() > runs_before &&
          last->head.sequence >= submission.runs[runs_before]->head.sequence;
      if (!section->simultaneous)
        // Without SIMULTANEOUS_USE, the last run must have finished before this submission.
        read_and_log(*last);
      else if (in_this_buffer || readbacks == nullptr || section->queries_used == 0)
        log_.add(device_, *last, {});
      else
        copy_results_before_reuse(last, family, *readbacks);
    }
    section->last_run = submission.runs.emplace_back(
        std::make_shared<SectionRun>(SectionRun{section, next_head(queue)}));
  }
  if (submission.fence.get() != VK_NULL_HANDLE) return;
  if (spare_fences_.empty())
    spare_fences_.push_back(VKR_CREATE(device_.next, device_.handle, Fence,
                                       VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}));
  submission.fence = std::move(spare_fences_.back());
  spare_fences_.pop_back();
}

void Profiler::copy_results_before_reuse(const std::shared_ptr<SectionRun>& run, uint32_t family,
                                         std::list<Readback>& readbacks) {
  const TimedSection& section = *run->section;
  const auto copy =
      std::make_shared<Staging>(device_, std::vector{uint64_t{8} * section.queries_used});
  const auto on_done = [this, run](std::span<const uint64_t> ticks) {
    const std::lock_guard lock(mutex_);
    log_.add(device_, *run, ticks);
    log_.flush();
  };
  thread_.start();
  readbacks.emplace_back(
      device_, family,
      [&](VkCommandBuffer cmd) {
        record_full_barrier(device_, cmd);
        device_.next.CmdCopyQueryPoolResults(cmd, section.pool.get(), 0, section.queries_used,
                                             copy->slots()[0].buffer, copy->slots()[0].offset, 8,
                                             VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
      },
      [on_done, copy](Readback::Outcome outcome) {
        const bool ran = outcome == Readback::kRan;
        copy->invalidate();
        const ByteView bytes = copy->slots()[0].bytes;
        on_done({reinterpret_cast<const uint64_t*>(bytes.data()), ran ? bytes.size() / 8 : 0});
      },
      [on_done](const std::string&) { on_done({}); });
  run->handled = true;
}

void Profiler::read_and_log(SectionRun& run) {
  const TimedSection& section = *run.section;
  std::array<uint64_t, TimedSection::kQueries> ticks{};
  const bool read = section.queries_used > 0 &&
                    device_.next.GetQueryPoolResults(
                        device_.handle, section.pool.get(), 0, section.queries_used, sizeof ticks,
                        ticks.data(), 8, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS;
  log_.add(device_, run, std::span(ticks).first(read ? section.queries_used : 0));
}

void Profiler::submitted(ProfiledSubmission& submission) noexcept try {
  // This bounds the list if the application never waits in a call that the layer hooks.
  constexpr size_t kMaxUnread = 16;
  const std::lock_guard lock(mutex_);

  pending_.push_back(std::move(submission));
  if (pending_.size() > kMaxUnread) collect_locked();
} catch (const std::exception& error) {
  device_.fail(error.what());
}

void Profiler::collect_locked() {
  collected_at_ns_ = host_time_ns();
  std::vector<uint32_t> busy_queues;
  pending_.remove_if([&](ProfiledSubmission& submission) {
    const uint32_t queue = submission.runs[0]->head.queue;
    if (std::ranges::find(busy_queues, queue) != busy_queues.end()) return false;
    if (device_.next.GetFenceStatus(device_.handle, submission.fence.get()) != VK_SUCCESS) {
      busy_queues.push_back(queue);
      return false;
    }
    for (const std::shared_ptr<SectionRun>& run : submission.runs)
      if (!run->handled) read_and_log(*run);
    if (device_.next.ResetFences(device_.handle, 1, submission.fence.address()) == VK_SUCCESS)
      spare_fences_.push_back(std::move(submission.fence));
    return true;
  });
  log_.flush();
}

void Profiler::collect() {
  constexpr uint64_t kLightPauseNs = 20'000'000;
  const std::lock_guard lock(mutex_);
  if (!settings().light || settings().flushes || host_time_ns() - collected_at_ns_ > kLightPauseNs)
    collect_locked();
}

void Profiler::finish() {
  constexpr uint64_t kTimeoutNs = 200'000'000;
  const std::lock_guard lock(mutex_);
  for (const ProfiledSubmission& submission : pending_)
    if (device_.next.WaitForFences(device_.handle, 1, submission.fence.address(), VK_TRUE,
                                   kTimeoutNs) != VK_SUCCESS)
      break;
  collect_locked();
  for (const ProfiledSubmission& submission : pending_)
    for (const std::shared_ptr<SectionRun>& run : submission.runs)
      if (!run->handled) log_.add(device_, *run, {});
  log_.flush();
}

}  // namespace vkr::layer
