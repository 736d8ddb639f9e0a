#include "layer/profile/log_writer.h"

#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/profile/log_stamps.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// Dispatches that overlapped divide their common time in proportion to their invocations.
double weight_of(const Shape& shape) {
  return std::max(1.0, static_cast<double>(shape.workgroup_invocations) * shape.key.groups[0] *
                           shape.key.groups[1] * shape.key.groups[2]);
}

std::string describe_for_log(const Shape& shape) {
  return log::describe_shape(shape.id,
                             {shape.key, shape.workgroup_invocations, first_label_of(shape)});
}

// Negative if `end` is earlier than `begin`, as can happen between queues.
double signed_elapsed_ns(uint64_t begin, uint64_t end, Clock clock) {
  const double forwards = elapsed_ns(begin, end, clock);
  const double backwards = elapsed_ns(end, begin, clock);
  return forwards <= backwards ? forwards : -backwards;
}

}  // namespace

void LogWriter::add_block(log::Kind kind, ByteView head, ByteView rest) {
  log::append(
      unwritten_,
      log::BlockHead{.kind = kind, .process = process_, .size_bytes = head.size() + rest.size()});
  for (const ByteView part : {head, rest})
    unwritten_.insert(unwritten_.end(), part.begin(), part.end());
}

void LogWriter::add(const Device& device, SectionRun& run, std::span<const uint64_t> ticks) {
  // The writer remembers this many argument blocks. After that it forgets them and writes some
  // again, so that its memory stays bounded.
  constexpr size_t kMaxArguments = 1 << 15;
  static std::atomic<uint32_t> devices_logged = 0;
  run.handled = true;
  if (process_ == 0) {
    process_ = process_token(run.head.host_ns);
    device_id_ = devices_logged++;
    add_block(log::kDevice,
              bytes_of(log::describe_device(device_id_, {0, device.facts.application.program,
                                                         device.facts.info, settings().light})));
  }
  if (arguments_.size() > kMaxArguments) arguments_.clear();

  const TimedSection& section = *run.section;
  std::array<double, TimedSection::kQueries> weights{};
  std::array<double, TimedSection::kQueries> weights_given{};
  for (const TimedSection::Dispatch& dispatch : section.dispatches)
    weights[dispatch.end_query] += weight_of(*dispatch.shape);
  Bytes entries;
  entries.reserve(section.dispatches.size() * sizeof(log::Entry));
  for (const TimedSection::Dispatch& dispatch : section.dispatches) {
    if (shapes_.insert(dispatch.shape->id).second)
      add_block(log::kShape, bytes_of(describe_for_log(*dispatch.shape)));
    const ByteView arguments =
        ByteView(section.arguments).subspan(dispatch.arguments.begin, dispatch.arguments.size());
    const log::ArgumentsHead head{hash_of(arguments) + dispatch.push_bytes, dispatch.push_bytes};
    if (arguments_.insert(head.hash).second)
      add_block(log::kArguments, bytes_at(&head, sizeof head), arguments);

    log::Entry entry{dispatch.shape->id, dispatch.flags & ~log::kTimed, head.hash};
    // A driver that executes nothing returns zero for every timestamp.
    if ((dispatch.flags & log::kTimed) != 0 && !ticks.empty() && ticks[dispatch.end_query] != 0) {
      const uint64_t start = ticks[dispatch.end_query - 1];
      if (!first_tick_) first_tick_ = start;
      entry.flags = dispatch.flags;
      const double all_ns =
          std::max(0.0, signed_elapsed_ns(start, ticks[dispatch.end_query], section.clock));
      const double weight = weights[dispatch.end_query];
      double& given = weights_given[dispatch.end_query];
      entry.start_ns =
          signed_elapsed_ns(*first_tick_, start, section.clock) + all_ns * (given / weight);
      entry.time_ns = all_ns * (weight_of(*dispatch.shape) / weight);
      given += weight_of(*dispatch.shape);
    }
    log::append(entries, entry);
  }
  run.head.device = device_id_;
  add_block(log::kRun, bytes_at(&run.head, sizeof run.head), entries);
}

void LogWriter::flush() {
  const std::error_code error = unwritten_.empty() || failed_
                                    ? std::error_code()
                                    : append_to_file(settings().profile, unwritten_, true);
  if (error) {
    failed_ = true;
    report_failure(strf("profiling has stopped, and the application continues: cannot write {}: {}",
                        settings().profile.string(), error.message()));
  }
  unwritten_.clear();
}

}  // namespace vkr::layer
