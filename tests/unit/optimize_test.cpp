#include <gtest/gtest.h>

#include <random>

#include "replay/instrument/constant_roles.h"
#include "replay/search/sources/search.h"
#include "replay/spirv/workgroup_size.h"
#include "replay/timing/bounds.h"
#include "replay/timing/dispatch_classes.h"
#include "replay/timing/segments.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr const char* kTwoConstants = R"(
  layout(constant_id = 0) const uint C = 4;
  layout(constant_id = 1) const bool B = true;
  layout(binding = 0) readonly buffer In { float x[]; };
  layout(binding = 1) writeonly buffer Out { float y[]; };
  #define i gl_GlobalInvocationID.x
)";

class ConstantRoles : public testing::TestWithParam<const char*> {
 protected:
  static ConstantRole::Kind role_of(uint32_t id, const std::string& body,
                                    const std::string& more = "") {
    const std::string source = kTwoConstants + more + "\nvoid main() {" + body + "}";
    return find_constant_roles(shader_from(source, GetParam())).at(id).kind;
  }
};

TEST_P(ConstantRoles, DivideWorkOnlyThroughIdsAndSteps) {
  EXPECT_EQ(role_of(0, "for (uint k = 0; k < C; ++k) y[i * C + k] = 1;"),
            ConstantRole::kDividesWork);
  EXPECT_EQ(role_of(0, "for (uint k = 0; k < 64; k += C) y[k] = 1;"), ConstantRole::kDividesWork);
  for (const char* body : {"float s = x[i]; for (uint k = 0; k < C; ++k) s *= s; y[i] = s;",
                           "y[i] = uint(x[i]) % C;", "y[i] = x[i + C];"})
    EXPECT_EQ(role_of(0, body), ConstantRole::kMeaning) << body;
}

TEST_P(ConstantRoles, TellPaddingFromACapacity) {
  const std::string array = "shared float s[8][8 + C];";
  EXPECT_EQ(role_of(0, "s[i][1] = x[i]; barrier(); y[i] = s[1][i];", array),
            ConstantRole::kPadding);
  EXPECT_EQ(role_of(0, "if (i < C) s[0][i] = x[i]; barrier(); y[i] = s[0][0];", array),
            ConstantRole::kMeaning);
}

TEST_P(ConstantRoles, TrustNoSwitchInAShaderThatTestsItsData) {
  EXPECT_EQ(role_of(1, "y[i] = B ? 2 * x[i] : x[i] + x[i];"), ConstantRole::kSwitch);
  for (const char* body :
       {"y[i] = B && isnan(x[i]) ? 0 : x[i];", "y[i] = B ? min(x[i], 1e30) : x[i];",
        "y[i] = 0; for (int k = 0; k < (B ? 99 : 9); ++k) y[i] = x[k];"})
    EXPECT_EQ(role_of(1, body), ConstantRole::kMeaning) << body;
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutOptimisation, ConstantRoles, testing::Values("-O0", "-O"));

TEST(DerivedConstants, MustStayWholeAndAboveZero) {
  const Shader shader = shader_from(
      std::string(kTwoConstants) + "void main() { for (uint k = 0; k < 9; k += C / 2) y[k] = 1; }");
  EXPECT_TRUE(keeps_derived_constants(shader, {{0, {8, 0, 0, 0}}}));
  EXPECT_FALSE(keeps_derived_constants(shader, {{0, {1, 0, 0, 0}}}));
  EXPECT_FALSE(keeps_derived_constants(shader, {{0, {5, 0, 0, 0}}}));
}

TEST(WorkgroupSize, IsChangedInTheDeclaration) {
  const std::string start = std::string(kTwoConstants) + "layout(local_size_x = 8) in;";
  Shader shader = shader_from(start + "void main() { y[i] = 1; }");
  shader.spirv = spirv::with_workgroup_size(shader, {16, 2, 1});
  shader.read_interface();
  EXPECT_EQ(shader.interface.workgroup_size, (std::array<uint64_t, 3>{16, 2, 1}));
}

TEST(PushConstants, ChangeBetweenCallsIfTheyAreManyOrNeverReturn) {
  EXPECT_TRUE(measure::changes_between_calls({7, 8, 9}));
  EXPECT_TRUE(measure::changes_between_calls({1, 2, 3, 4, 5, 1}));
  EXPECT_FALSE(measure::changes_between_calls({4096, 14336, 1024, 4096, 14336}));
}

measure::SpeedVerdict verdict_of_turns(double ratio, bool is_recorded_once, std::mt19937& random) {
  std::lognormal_distribution<double> noise(0, 0.05);
  measure::TurnComparison comparison({3}, 1, {});
  for (uint32_t run = 0; run < 32; ++run) {
    measure::LikeSegments like{.took_turns = true, .count = 8};
    const double clock = noise(random);
    for (uint32_t k = 0; k < like.count; ++k) {
      const uint32_t turn = (is_recorded_once ? run : k) % 2;
      like.times_ns[turn].push_back(1000 * clock * noise(random) * (turn == 1 ? ratio : 1));
    }
    comparison.add_run({{{2, 3}, like}});
  }
  comparison.timing().finish();
  return comparison.timing().verdict();
}

TEST(Turns, FindAGainAndRarelyInventOne) {
  std::mt19937 random(1);
  for (const bool is_recorded_once : {false, true}) {
    EXPECT_EQ(verdict_of_turns(0.8, is_recorded_once, random), measure::SpeedVerdict::kFaster);
    int invented = 0;
    for (int i = 0; i < 200; ++i)
      if (verdict_of_turns(1, is_recorded_once, random) == measure::SpeedVerdict::kFaster)
        ++invented;
    EXPECT_LE(invented, 2);
  }
}

TEST(Searches, FollowConstantsThatMustMoveTogether) {
  measure::Search search(
      {200, 200}, [](const measure::Point& point) { return point[0] == point[1]; }, 24,
      measure::Point{100, 100});
  search.record({100, 100}, 6);
  double best = 6;
  for (auto batch = search.next(3); !batch.empty(); batch = search.next(3))
    for (const measure::Point& point : batch) {
      const double distance = std::abs(106.0 - static_cast<double>(point[0]));
      search.record(point, distance);
      best = std::min(best, distance);
    }
  EXPECT_EQ(best, 0);
}

TEST(Bounds, NameWhatLimitsADispatch) {
  using measure::Bound;
  const measure::DeviceRates gpu{1000, 2000, 100, 128};
  const auto bounds = [&](uint64_t read_bytes, double workgroups, double time_ns) {
    return measure::find_bounds({read_bytes, 0, false, workgroups, 128 * workgroups}, time_ns, gpu);
  };
  EXPECT_EQ(bounds(100, 1, 3000).bound, Bound::kLaunch);
  EXPECT_EQ(bounds(80'000'000, 999, 100'000).bound, Bound::kMemory);
  EXPECT_NEAR(bounds(80'000'000, 999, 100'000).most_gain, 0.18, 1e-9);
  EXPECT_EQ(bounds(100, 50, 100'000).bound, Bound::kGrid);
  EXPECT_EQ(bounds(100, 999, 100'000).bound, Bound::kCompute);
}

}  // namespace
}  // namespace vkr
