#include <gtest/gtest.h>

#include "common/base/text.h"
#include "common/spirv/shader_name.h"
#include "replay/model/private_text.h"
#include "replay/report/phrases.h"

namespace vkr {
namespace {

TEST(ShaderName, IsTheEntryPointUnlessThatIsACompilersDefault) {
  EXPECT_EQ(spirv::shader_name({}, "blur_rows"), "blur_rows");
  EXPECT_EQ(spirv::shader_name({}, "CSMain"), "CSMain");
  EXPECT_EQ(spirv::shader_name({}, "main"), "");
  EXPECT_EQ(spirv::shader_name(Words{1, 2, 3, 4, 5, 0xFFFF0007}, "dawn_entry_point"), "");
}

TEST(PushDifferences, TellARowFromEachOther) {
  const std::string ones = "01000000010000000100000001000000";
  const std::vector<std::string> parts = push_differences(
      ones, {ones, "02000000020000000200000001000000", "01000000010000000100000002000000"});
  EXPECT_EQ(join(parts, ", "), "push0=1, push4=1, push8=1, push12=1");
  EXPECT_TRUE(push_differences(ones, {ones}).empty());
}

TEST(PrivateText, LosesTheValuesOfAnOutput) {
  const std::string text = "3 of 8 elements differ" + output_values_text(5, "-1.5e+03", "nan");
  EXPECT_EQ(without_output_values(text + "; more"), "3 of 8 elements differ; more");
}

}  // namespace
}  // namespace vkr
