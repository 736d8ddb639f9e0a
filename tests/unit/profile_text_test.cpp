#include "replay/report/profile_text.h"

#include <gtest/gtest.h>

namespace vkr::report {
namespace {

TEST(ProfileText, NamesTheConstantsThatTellRowsOfOneShaderApart) {
  ProfileResult result;
  for (const uint8_t type : {12, 14}) {
    ProfileRow& row = result.rows.emplace_back();
    row.name = "matmul";
    row.specialization = {{0, {32, 0, 0, 0}}, {7, {type, 0, 0, 0}}};
  }
  const std::string text = profile_text(result, 20);
  EXPECT_NE(text.find("matmul (spec 7=12)"), std::string::npos) << text;
  EXPECT_NE(text.find("matmul (spec 7=14)"), std::string::npos) << text;
}

}  // namespace
}  // namespace vkr::report
