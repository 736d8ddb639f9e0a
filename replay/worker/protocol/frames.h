// What a worker and its client send each other.
#pragma once

#include "common/base/error.h"
#include "common/os/connected_process.h"

namespace vkr::process {

// The hidden command that makes vkreplay a worker. The names of added_variables() follow it.
constexpr const char* kWorkerCommand = "internal-worker";

// What a worker is doing. It sends this at each change, so its client knows it after a crash.
struct WorkerState {
  uint64_t activities_started = 0;
  std::string activity;          // The latest.
  int open_activities = 0;       // Activities nest, and several threads may have one.
  std::vector<size_t> suspects;  // One for each thread that has a FailureAttribution.
  int unfinished_gpu_submissions = 0;
  std::optional<size_t> submitter;  // The attribution of the thread that made the first of those.
  std::string purpose;              // The Purpose of that thread.
  int compilations = 0;
  bool may_overlap = false;  // See allow_overlap().
  int exclusive_uses = 0;    // Each is an ExclusiveGpu.

  bool uses_gpu() const { return unfinished_gpu_submissions > 0 || exclusive_uses > 0; }
};

struct Frame {
  enum Kind : uint32_t {
    kRequest,  // The name of its type, a line break, and the request.
    // The same, in a job of overlap.h. The worker then waits for kGpuGranted before each use of the
    // GPU.
    kOverlappingRequest,
    kGpuGranted,
    kState,
    kAnswer,
    kRestart,  // The text has the variables for the worker that is to take the request.
    // Each of the others ends a request.
    kFinished,
    kFailed,     // The text is the error's message.
    kAbandoned,  // Likewise.
  };

  Kind kind = kRequest;
  ExitStatus status = kFine;  // For kFailed.
  std::string text;
};

void write_frame(os::Connection& connection, const Frame& frame);

class FrameReader {
 public:
  explicit FrameReader(os::Connection& connection) : connection_(connection) {}

  // Returns nothing if no whole frame has come in that time, or if is_at_end().
  std::optional<Frame> read(int timeout_ms);
  bool is_at_end() const { return is_at_end_; }

 private:
  std::optional<Frame> take_whole_frame();

  os::Connection& connection_;
  std::string bytes_;
  size_t taken_ = 0;
  bool is_at_end_ = false;
};

}  // namespace vkr::process
