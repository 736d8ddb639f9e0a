#include "replay/model/private_text.h"

#include <gtest/gtest.h>

#include "common/os/home.h"

namespace vkr {
namespace {

TEST(PrivateText, LosesHomeDirectoriesAndNoOtherPath) {
  EXPECT_EQ(os::without_home("/home/ann/a:/Users/bo/b -I/home/cy \"/home/di\""),
            "~/a:~/b -I~ \"~\"");
  const std::string others = "/srv/home/ann /homes/bo /home/ ~/home/cy";
  EXPECT_EQ(os::without_home(others), others);
}

TEST(PrivateText, KeepsOfACommandOnlyTheProgramsName) {
  const std::string shared = "vkreplay capture -o a -- 'my app' ARGUMENTS";
  EXPECT_EQ(shareable_command("vkreplay capture -o a -- '/opt/x y/my app' -p 'a -- b'"), shared);
  EXPECT_EQ(shareable_command(shared), shared);
  EXPECT_EQ(shareable_command("vkreplay capture -- ./app"), "vkreplay capture -- app");
}

}  // namespace
}  // namespace vkr
