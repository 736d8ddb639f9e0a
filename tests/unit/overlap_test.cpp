#include "replay/worker/protocol/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/protocol/ask.h"

namespace vkr::process {
namespace {

struct Span {
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;

  bool overlaps(const Span& other) const {
    return begin_ns < other.end_ns && other.begin_ns < end_ns;
  }
};

struct Worked {
  os::ProcessId worker = 0;
  Span compilation;
  Span submission;
  Span timing;
  double own_s = 0;
};

struct CompileAndSubmit {
  int compilation_ms = 0;
  bool loses_gpu = false;
  bool is_discrete = true;
  int timing_ms = 0;

  Worked run() const {
    const auto reported = [](void (*report)(bool), int time_ms, bool ends) {
      report(true);
      const uint64_t begin_ns = host_time_ns();
      std::this_thread::sleep_for(std::chrono::milliseconds(time_ms));
      const Span span{begin_ns, host_time_ns()};
      if (!ends) throw Error::could_not("lost");
      report(false);
      return span;
    };
    Worked worked{os::this_process_id()};
    const OwnTime stopwatch;
    if (is_discrete) allow_overlap();
    if (compilation_ms > 0) worked.compilation = reported(report_compilation, compilation_ms, true);
    worked.submission = reported(report_gpu_submission, 200, !loses_gpu);
    if (timing_ms > 0) {
      const ExclusiveGpu exclusive;
      worked.timing.begin_ns = reported(report_gpu_submission, 0, true).begin_ns;
      std::this_thread::sleep_for(std::chrono::milliseconds(timing_ms));
      worked.timing.end_ns = reported(report_gpu_submission, 0, true).end_ns;
    }
    worked.own_s = stopwatch.elapsed_s();
    return worked;
  }
};

class Overlap : public testing::Test {
 protected:
  ~Overlap() override {
    stop_workers();
    forget_gpu_loss();
  }

  void run(const std::vector<CompileAndSubmit>& requests) {
    done_.assign(requests.size(), {});
    run_overlapping(
        requests.size(), [&](size_t) -> const Capture& { return capture_; },
        [&](size_t i) { done_[i] = ask({}, requests[i]); });
  }

  Capture capture_;
  std::vector<Worked> done_;
};

TEST_F(Overlap, CompilationsOverlapAndSubmissionsDoNot) {
  run({{1500}, {1400}});
  EXPECT_TRUE(done_[0].compilation.overlaps(done_[1].compilation));
  EXPECT_FALSE(done_[0].submission.overlaps(done_[1].submission));
}

TEST_F(Overlap, NothingIsSubmittedDuringATimingAndTheWaitIsNotCounted) {
  run({{.timing_ms = 4000}, {.compilation_ms = 700}});
  EXPECT_TRUE(done_[0].timing.overlaps(done_[1].compilation));
  EXPECT_FALSE(done_[0].timing.overlaps(done_[1].submission));
  EXPECT_LT(done_[1].own_s, 3);
}

TEST_F(Overlap, TheTimeInTheCompilerLeavesOutTheRestOfARequest) {
  const CompilingTime compiling;
  ask({}, CompileAndSubmit{});
  EXPECT_EQ(compiling.elapsed_s(), 0);
  ask({}, CompileAndSubmit{.compilation_ms = 1500});
  EXPECT_GT(compiling.elapsed_s(), 0.1);
}

TEST_F(Overlap, JobsOnAnIntegratedDeviceShareTheUsualWorker) {
  const os::ProcessId usual = ask({}, CompileAndSubmit{}).worker;
  run(std::vector(3, CompileAndSubmit{.compilation_ms = 100, .is_discrete = false}));
  EXPECT_EQ(std::ranges::count(done_, usual, &Worked::worker), 3);
}

TEST_F(Overlap, LargeCapturesAreLoadedOneAtATime) {
  capture_.regions.emplace_back().size_bytes = 600 << 20;
  run({{300}, {300}});
  EXPECT_LT(done_[0].submission.end_ns, done_[1].compilation.begin_ns);
}

TEST_F(Overlap, NothingIsSubmittedAfterAnotherJobHasLostTheGpu) {
  EXPECT_THROW(run({{2500}, {0, true}}), Error);
  EXPECT_EQ(done_[0].worker, 0);
  EXPECT_NE(gpu_loss({}), "");
}

TEST_F(Overlap, JobsHaveTheTimeLimitOfTheirCaller) {
  const Deadline stopwatch;
  EXPECT_FALSE(os::finish_within(0.5, [&] { run({{30'000}, {30'000}}); }));
  EXPECT_LT(stopwatch.elapsed_s(), 20);
}

}  // namespace
}  // namespace vkr::process
