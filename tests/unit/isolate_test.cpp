#include "replay/process/isolate.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "replay/compare/slow_compilations.h"

namespace vkr {
namespace {

TEST(Isolation, DeliversAnyBytes) {
  const std::vector<std::string> sent{"", std::string("a\0\n\xff", 4), std::string(300'000, 'x')};
  std::vector<std::string> received;
  EXPECT_FALSE(process::run_isolated(
      {},
      [&](const process::Send& send) {
        for (const std::string& message : sent) send(message);
      },
      [&](const std::string& message) { received.push_back(message); }));
  EXPECT_EQ(received, sent);
}

TEST(Isolation, RethrowsAnErrorWithItsStatus) {
  try {
    process::isolated_result({}, []() -> std::string { throw Error::bad_input("no such shader"); });
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), kBadInput);
    EXPECT_STREQ(error.what(), "no such shader");
  }
}

TEST(Isolation, NamesTheActivityAndTheCulpritOfAHang) {
  const auto failure = process::run_isolated(
      {.timeout_s = 0.1},
      [](const process::Send&) {
        const process::FailureAttribution attribution(7);
        const process::Activity activity("sleeping");
        std::this_thread::sleep_for(std::chrono::minutes(1));
      },
      [](const std::string&) {});
  ASSERT_TRUE(failure);
  EXPECT_TRUE(failure->message.starts_with("sleeping did not end within 0.1 s"));
  EXPECT_EQ(failure->culprits(), std::vector<size_t>{7});
}

TEST(Isolation, SuspectsOnlyTheWorkThatWasRunningAtACrash) {
  const auto failure = process::run_isolated(
      {},
      [](const process::Send&) {
        { const process::FailureAttribution finished(1); }
        const process::FailureAttribution running(4);
        const std::jthread other([] {
          const process::FailureAttribution crashing(0);
          std::abort();
        });
      },
      [](const std::string&) {});
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->suspects, (std::vector<size_t>{0, 4}));
  EXPECT_TRUE(failure->culprits().empty());
}

// The last of four items takes `last_ms`, and the others 150 ms.
std::optional<process::ChildFailure> compile_four(int last_ms, const CompilePatience& patience) {
  const auto compile = [&](size_t i) {
    const process::FailureAttribution attribution(i);
    std::this_thread::sleep_for(std::chrono::milliseconds(i == 3 ? last_ms : 150));
  };
  return process::run_isolated(
      {}, [&](const process::Send&) { compile_unless_slow(4, compile, patience); },
      [](const std::string&) {});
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

TEST(Isolation, NeverAbandonsAChildDuringASubmission) {
  EXPECT_EQ(process::isolated_result({},
                                     [] {
                                       process::report_gpu_submission(true);
                                       process::abandon_child("too slow");
                                       process::report_gpu_submission(false);
                                       return "finished";
                                     }),
            "finished");
}

TEST(Isolation, ContinuesAfterAnItemCrashes) {
  const std::vector<process::ItemResult> results = process::run_each_isolated(
      {}, 3, [](const std::function<void()>& loop) { loop(); },
      [](size_t i, const process::Send& send) {
        send(std::string(i, 'x'));
        const process::Activity activity("testing");
        if (i == 1) std::_Exit(9);
      });
  for (size_t i = 0; i < 3; ++i) EXPECT_EQ(results[i].sent, std::string(i, 'x'));
  EXPECT_FALSE(results[0].failure || results[2].failure);
  ASSERT_TRUE(results[1].failure);
  EXPECT_EQ(results[1].failure->message,
            "the driver crashed while testing (the process exited with status 9)");
}

}  // namespace
}  // namespace vkr
