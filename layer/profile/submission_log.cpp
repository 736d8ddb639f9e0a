#include "layer/profile/submission_log.h"

#include "common/base/error.h"
#include "common/format/submission_log.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"
#include "layer/profile/log_stamps.h"

namespace vkr::layer {
namespace {

// An application that is killed loses no more than this from the end of its log.
constexpr uint64_t kSubmissionWritePauseNs = 100'000'000;

struct UnwrittenSubmissions {
  void write() {
    const uint64_t process = process_token(records[0].host_ns);
    for (LoggedSubmission& one : records) one.process = process;
    const ByteView bytes = bytes_at(records.data(), records.size() * sizeof(LoggedSubmission));
    if (const std::error_code error = append_to_file(settings().submissions, bytes, true))
      report_failure(strf("cannot write {}: {}", settings().submissions.string(), error.message()));
    written_at_ns = records.back().host_ns;
    records.clear();
  }

  std::mutex mutex;
  std::vector<LoggedSubmission> records;
  uint64_t written_at_ns = 0;
};

UnwrittenSubmissions& unwritten_submissions() {
  static auto* const value = new UnwrittenSubmissions();
  return *value;
}

}  // namespace

void WorkHash::add(const Pipeline& pipeline, const Groups& groups) {
  const uint64_t shader = pipeline.code ? hash_of(bytes_of(pipeline.code->hash)) : 0;
  const std::array<uint64_t, 5> parts{value_, shader, groups[0], groups[1], groups[2]};
  value_ = hash_of(bytes_at(parts.data(), sizeof parts));
}

void WorkHash::add(WorkHash later) {
  const std::array parts{value_, later.value_};
  if (later.value_ != 0) value_ = hash_of(bytes_at(parts.data(), sizeof parts));
}

void log_submission(WorkHash work) {
  if (work.value() == 0) return;
  UnwrittenSubmissions& unwritten = unwritten_submissions();
  const std::lock_guard lock(unwritten.mutex);
  unwritten.records.push_back({0, work.value(), host_time_ns()});
  if (unwritten.records.back().host_ns - unwritten.written_at_ns > kSubmissionWritePauseNs)
    unwritten.write();
}

void flush_submission_log() {
  UnwrittenSubmissions& unwritten = unwritten_submissions();
  const std::lock_guard lock(unwritten.mutex);
  if (!unwritten.records.empty()) unwritten.write();
}

}  // namespace vkr::layer
