#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "common/json/json.h"
#include "replay/compare/slow_compilations.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/activity.h"
#include "replay/worker/protocol/ask.h"

namespace vkr::process {
namespace {

struct Echo {
  std::vector<std::string> texts;
  void run(const Report<std::string>& report) const {
    for (const std::string& text : texts) report(text);
  }
};

// It answers with the worker's process id, and then does what its kind says.
struct Act {
  enum Kind {
    kNothing,
    kThrow,
    kCatchInActivity,
    kHang,
    kAbortInThread,
    kExit,
    kOverwriteMemory,
    kAbandonInSubmission,
    kLoseGpu
  };
  Kind kind = kNothing;

  void run(const Report<os::ProcessId>& report) const {
    static bool is_overwritten = false;
    if (std::exchange(is_overwritten, kind == kOverwriteMemory)) std::abort();
    report(os::this_process_id());
    if (kind == kThrow) throw Error::bad_input("no such shader");
    try {
      const Activity activity("trying");
      if (kind == kCatchInActivity) throw Error::could_not("failed");
    } catch (const Error&) {
      return;
    }
    { const FailureAttribution finished(1); }
    const FailureAttribution attribution(7);
    const Activity activity("testing");
    if (kind == kHang) std::this_thread::sleep_for(std::chrono::minutes(1));
    if (kind == kExit) std::_Exit(9);
    if (kind == kAbortInThread)
      std::jthread([] {
        const FailureAttribution crashing(0);
        std::abort();
      }).join();
    report_gpu_submission(true);
    if (kind == kLoseGpu) throw Error::could_not("lost");
    if (kind == kAbandonInSubmission) abandon_worker("too slow");
    report_gpu_submission(false);
  }
};

TEST(Workers, DeliverAnyBytes) {
  const Echo echo{{"", std::string("a\0\n\xff", 4), std::string(3'000'000, 'x')}};
  const Reply<std::string> reply = try_to_ask({}, echo);
  EXPECT_FALSE(reply.failure);
  EXPECT_EQ(reply.answers, echo.texts);
}

TEST(Workers, RethrowAnErrorWithItsStatus) {
  try {
    ask({}, Act{Act::kThrow});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), kBadInput);
    EXPECT_STREQ(error.what(), "no such shader");
  }
}

TEST(Workers, AreKeptUntilOneMeetsAnErrorOrIsStopped) {
  for (const Act::Kind kind : {Act::kThrow, Act::kCatchInActivity}) {
    const os::ProcessId first = ask({}, Act{});
    EXPECT_NE(first, os::this_process_id());
    EXPECT_EQ(try_to_ask({}, Act{kind}).answers, std::vector{first});
    EXPECT_NE(ask({}, Act{}), first);
  }
  const os::ProcessId last = ask({}, Act{});
  WorkerClient::usual().stop();
  EXPECT_NE(ask({}, Act{}), last);
}

TEST(Workers, NameTheActivityAndTheCulpritOfAHang) {
  const auto failure = try_to_ask({.timeout_s = 0.1}, Act{Act::kHang}).failure;
  ASSERT_TRUE(failure);
  EXPECT_TRUE(failure->message.starts_with("testing did not end within 0.1 s"));
  EXPECT_EQ(failure->culprits(), std::vector<size_t>{7});
}

TEST(Workers, SuspectOnlyTheWorkThatWasRunningAtACrash) {
  const auto failure = try_to_ask({}, Act{Act::kAbortInThread}).failure;
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->suspects, (std::vector<size_t>{0, 7}));
  EXPECT_TRUE(failure->culprits().empty());
}

TEST(Workers, KeepTheAnswersBeforeACrashAndGoOn) {
  const Reply<os::ProcessId> reply = try_to_ask({}, Act{Act::kExit});
  ASSERT_TRUE(reply.failure);
  EXPECT_EQ(reply.failure->message,
            "the driver crashed while testing (the process exited with status 9)");
  EXPECT_NE(ask({}, Act{}), reply.answers.at(0));
}

TEST(Workers, BlameNoRequestForACrashThatAnEarlierOneCaused) {
  const os::ProcessId damaged = ask({}, Act{Act::kOverwriteMemory});
  EXPECT_NE(ask({}, Act{}), damaged);
}

TEST(Workers, AreNeverAbandonedDuringASubmission) {
  EXPECT_FALSE(try_to_ask({}, Act{Act::kAbandonInSubmission}).failure);
}

TEST(Workers, GetNoRequestAfterOneHasLostTheGpu) {
  const auto message_of = [](Act::Kind kind, WorkerClient& client) {
    return try_to_ask({}, Act{kind}, client).failure.value_or(WorkerFailure()).message;
  };
  WorkerClient other;
  EXPECT_TRUE(message_of(Act::kLoseGpu, other).starts_with("the GPU was lost (lost)"));
  EXPECT_TRUE(message_of(Act::kNothing, WorkerClient::usual()).starts_with("it was not run"));
  forget_gpu_loss();
  EXPECT_EQ(message_of(Act::kNothing, other), "");
}

struct ReadVariable {
  os::Environment wanted;
  std::pair<std::string, os::ProcessId> run() const {
    const Activity activity("starting");
    restart_with(wanted);
    return {os::variable("TEST_WIDTH"), os::this_process_id()};
  }
};

TEST(Workers, StartWithTheVariablesThatARequestNeeds) {
  const ReadVariable wide{{{"TEST_WIDTH", "512"}}};
  const auto first = ask({}, wide);
  EXPECT_EQ(first.first, "512");
  EXPECT_EQ(ask({}, ReadVariable{}).first, "");
  EXPECT_EQ(ask({}, wide), first);
}

// The last of four items takes `last_ms`, and the others 150 ms.
struct CompileFour {
  int last_ms = 0;
  CompilePatience patience;

  bool run() const {
    const auto compile = [&](size_t i) {
      const FailureAttribution attribution(i);
      std::this_thread::sleep_for(std::chrono::milliseconds(i == 3 ? last_ms : 150));
    };
    compile_unless_slow(4, compile, patience);
    return true;
  }
};

std::optional<WorkerFailure> compile_four(int last_ms, const CompilePatience& patience) {
  return try_to_ask({}, CompileFour{last_ms, patience}).failure;
}

TEST(SlowCompilations, AreDroppedOnlyIfOthersWereFarFaster) {
  const auto failure = compile_four(60'000, {.least_s = 0.2, .cached_s = 0});
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->culprits(), std::vector<size_t>{3});
  EXPECT_TRUE(failure->message.starts_with("it was dropped after"));
  EXPECT_FALSE(compile_four(800, {.least_s = 0.2, .cached_s = 30}));
  EXPECT_FALSE(compile_four(800, {.least_s = 30, .cached_s = 0}));
}

TEST(SlowCompilations, AreDroppedAtTheLatestIfOthersCameFromTheCache) {
  const auto failure = compile_four(60'000, {.cached_s = 30, .most_s = 2});
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->culprits(), std::vector<size_t>{3});
  EXPECT_EQ(failure->message, "it was dropped after compiling for 2 s (see --timeout)");
}

TEST(Wire, CarriesEachKindOfCaptureWhole) {
  for (const char* name : {"capture-v1-image", "capture-v1-addresses", "capture-v2-sequence"}) {
    const CaptureFolder folder(Path(SAMPLES) / name);
    const auto [carried, shader] = from_wire<std::pair<CaptureFolder, Shader>>(
        to_wire(std::pair(folder, captured_shader(folder))));
    EXPECT_EQ(capture_to_json(carried.stored()), capture_to_json(folder.stored()));
    EXPECT_EQ(&carried.stored() == &carried.capture(), &folder.stored() == &folder.capture());
    EXPECT_EQ(shader.passes.size(), folder.passes().size());
    EXPECT_EQ(shaders_of(shader)[0]->spirv, folder.spirv_of_step(0));
    EXPECT_NO_THROW(carried.verify());
  }
}

}  // namespace
}  // namespace vkr::process
