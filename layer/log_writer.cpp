#include "layer/log_writer.h"

#include <unistd.h>

#include "layer/device.h"
#include "layer/messages.h"
#include "layer/settings.h"

namespace vkr::layer {
namespace {

// A process id alone may come again, and does in containers.
uint64_t process_token(uint64_t now_ns) {
  static std::atomic<uint64_t> token = 0;
  const auto pid = static_cast<uint32_t>(getpid());
  for (uint64_t seen = token; static_cast<uint32_t>(seen) != pid; seen = token)
    token.compare_exchange_strong(seen, now_ns / 1'000'000 << 32 | pid);
  return token;
}

// Dispatches that ran together share their time by their invocations.
double weight_of(const Shape& shape) {
  return std::max(1.0, static_cast<double>(shape.workgroup_invocations) * shape.groups[0] *
                           shape.groups[1] * shape.groups[2]);
}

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

void LogWriter::add(const Device& device, SheetRun& run, std::span<const uint64_t> ticks) {
  // Past this we forget, and repeat a block rather than grow.
  constexpr size_t kMaxArguments = 1 << 15;
  static std::atomic<uint32_t> devices_logged = 0;
  run.taken = true;
  if (process_ == 0) {
    process_ = process_token(run.head.host_ns);
    device_id_ = devices_logged++;
    add_block(log::kDevice,
              bytes_of(log::describe_device(device_id_, {0, device.facts.application.program,
                                                         device.facts.info, settings().light})));
  }
  if (arguments_.size() > kMaxArguments) arguments_.clear();

  const Timesheet& sheet = *run.sheet;
  std::array<double, Timesheet::kQueries> weights{};
  std::array<double, Timesheet::kQueries> weights_given{};
  for (const Timesheet::Line& line : sheet.lines) weights[line.end_query] += weight_of(*line.shape);
  Bytes entries;
  entries.reserve(sheet.lines.size() * sizeof(log::Entry));
  for (const Timesheet::Line& line : sheet.lines) {
    if (shapes_.insert(line.shape->id).second)
      add_block(log::kShape, bytes_of(describe_for_log(*line.shape)));
    const ByteView arguments =
        ByteView(sheet.arguments).subspan(line.arguments.begin, line.arguments.size());
    const log::ArgumentsHead head{hash_of(arguments) + line.push_bytes, line.push_bytes};
    if (arguments_.insert(head.hash).second)
      add_block(log::kArguments, bytes_at(&head, sizeof head), arguments);

    log::Entry entry{line.shape->id, line.flags & ~log::kTimed, head.hash};
    // A driver that runs nothing gives zeros.
    if ((line.flags & log::kTimed) != 0 && !ticks.empty() && ticks[line.end_query] != 0) {
      const uint64_t start = ticks[line.end_query - 1];
      if (!first_tick_) first_tick_ = start;
      entry.flags = line.flags;
      const double all_ns =
          std::max(0.0, signed_elapsed_ns(start, ticks[line.end_query], sheet.clock));
      const double weight = weights[line.end_query];
      double& given = weights_given[line.end_query];
      entry.start_ns =
          signed_elapsed_ns(*first_tick_, start, sheet.clock) + all_ns * (given / weight);
      entry.time_ns = all_ns * (weight_of(*line.shape) / weight);
      given += weight_of(*line.shape);
    }
    log::append(entries, entry);
  }
  run.head.device = device_id_;
  add_block(log::kRun, bytes_at(&run.head, sizeof run.head), entries);
}

void LogWriter::flush() {
  if (!unwritten_.empty() && !failed_ && !append_to_file(settings().profile, unwritten_, true)) {
    failed_ = true;
    report_failure(strf("the profile ends here, and the application runs on: cannot write {}: {}",
                        settings().profile.string(), errno_text()));
  }
  unwritten_.clear();
}

}  // namespace vkr::layer
