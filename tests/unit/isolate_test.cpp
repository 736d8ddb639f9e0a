#include "replay/process/isolate.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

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
  EXPECT_EQ(failure->culprit, 7U);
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
