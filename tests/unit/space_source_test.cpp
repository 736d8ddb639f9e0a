#include "replay/search/sources/space_source.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/unit/glsl.h"
#include "tests/unit/stand_in_bench.h"

namespace vkr {
namespace {

// Each invocation does ROWS elements, and the grid is 64,1,1.
const CaptureFolder& capture_with_rows() {
  static const CaptureFolder folder = [] {
    Capture capture;
    capture.groups = {64, 1, 1};
    const Shader shader = shader_from(R"(
      layout(constant_id = 0) const uint ROWS = 4;
      layout(constant_id = 1) const uint GAIN = 1;
      layout(binding = 0) writeonly buffer Y { float y[]; };
      void main() {
        for (uint k = 0; k < ROWS; ++k) y[gl_GlobalInvocationID.x * ROWS + k] = GAIN;
      })");
    capture.set_layouts = {{.bindings = {{.count = 1}}}};
    capture.views = {{}};
    return CaptureFolder("unstored", capture, shader.spirv);
  }();
  return folder;
}

class SpaceSearches : public testing::Test, public StandInBench {
 protected:
  static SpaceSpec space_with(const std::string& rows, const std::string& gain = "") {
    SpaceSpec space{.parameters = {{SpaceSpec::kSpec, {"0", rows}}}};
    if (!gain.empty()) space.parameters.push_back({SpaceSpec::kSpec, {"1", gain}});
    return space;
  }

  static double constant_of(const VariantSpec& spec, const char* id, double captured) {
    const auto found = std::ranges::find(spec.settings.specs, id, &Assignment::name);
    return found != spec.settings.specs.end() ? std::stod(found->value) : captured;
  }

  // More rows are faster, up to 16. A grid that covers too few elements gives wrong output.
  static Behaviour with_rows(const VariantSpec& spec) {
    const double rows = constant_of(spec, "0", 4);
    const bool covers = rows * spec.settings.groups.value_or(Groups{64})[0] >= 256;
    return {.time_ratio = 0.6 + 0.2 * std::abs(std::log2(rows / 16)),
            .wrong_from = covers ? kNever : kScreening};
  }

  SpaceSource source_for(size_t max_candidates, bool is_automatic = false) {
    return {maker_, maker_.captured(), 32, max_candidates, is_automatic};
  }

  // Returns the variants that were screened, sorted.
  Labels finish(SpaceSource& source) {
    while (source.has_more(pool_)) source.step(pool_);
    Labels all = all_of(kScreening);
    std::ranges::sort(all);
    return all;
  }

  SpaceSource inferring() {
    SpaceSource source = source_for(100, true);
    source.infer_space({capture_with_rows().capture(), maker_.captured(), false, notes_});
    return source;
  }

  VariantMaker maker_{capture_with_rows(), ""};
  CandidatePool pool_{*this, {}};
  Notes notes_;
};

TEST_F(SpaceSearches, TryEachAllowedPointOnceIfTheBudgetHoldsThem) {
  SpaceSpec space = space_with("1..8:*2");
  space.constraints = {"ROWS != 2"};
  space.groups = "256 / ROWS";
  SpaceSource source = source_for(3);
  source.add_space(space);
  EXPECT_EQ(finish(source), (Labels{"--spec 0=1 --groups 256,1,1", "--spec 0=4 --groups 64,1,1",
                                    "--spec 0=8 --groups 32,1,1"}));
  EXPECT_FALSE(source.has_left_some_out());
}

TEST_F(SpaceSearches, FollowTheTimesToTheBestOfALargeSpace) {
  otherwise = [](const VariantSpec& spec) {
    return Behaviour{
        0.5 + std::hypot(constant_of(spec, "0", 4) - 40, constant_of(spec, "1", 1) - 21) / 99};
  };
  SpaceSource source = source_for(200);
  source.add_space(space_with("1..64", "1..64"));
  source.step(pool_);
  EXPECT_EQ(source.untaken(), 200 - pool_.size());
  EXPECT_EQ(finish(source).size(), 200U);
  EXPECT_EQ(pool_.best()->spec.label(), "--spec 0=40 --spec 1=21");
  EXPECT_TRUE(source.has_left_some_out());
}

TEST_F(SpaceSearches, ShareOneBudgetBetweenTheirSpaces) {
  SpaceSource source = source_for(5);
  for (const char* rows : {"1..3", "11..19", "21..29"}) source.add_space(space_with(rows));
  EXPECT_EQ(finish(source).size(), 5U);
  EXPECT_TRUE(source.has_left_some_out());
}

TEST_F(SpaceSearches, CountACandidateFromElsewhere) {
  SpaceSource source = source_for(20);
  source.add_space(space_with("1..20"));
  source.step(pool_);
  EXPECT_TRUE(source.spend_candidate());
  EXPECT_EQ(finish(source).size(), 19U);
  EXPECT_TRUE(source.has_left_some_out());
  EXPECT_FALSE(source.spend_candidate());
}

TEST_F(SpaceSearches, StartTheNextSpaceAtTheBestSoFar) {
  otherwise = [](const VariantSpec& spec) {
    return Behaviour{constant_of(spec, "0", 4) == 9 ? 0.5 : 1};
  };
  SpaceSource source = source_for(100);
  source.add_space(space_with("8,9"));
  source.add_space(space_with("1..64", "2..64"));
  finish(source);
  EXPECT_EQ(calls[kScreening].at(1).at(0), "--spec 0=9 --spec 1=2");
}

TEST_F(SpaceSearches, GoOnBesideTheBestSettingsFromElsewhere) {
  otherwise = [](const VariantSpec& spec) {
    return Behaviour{constant_of(spec, "0", 4) == 777 ? 0.5 : 1};
  };
  SpaceSource source = source_for(100, true);
  source.add_space(space_with("1..999"));
  source.step(pool_);
  pool_.screen({{.settings = {.specs = {{"0", "777"}}}}}, {});
  source.step(pool_);
  EXPECT_EQ(calls[kScreening].back().at(0), "--spec 0=778");
}

TEST_F(SpaceSearches, LeaveOutWhatChangesNothingIfTheyAreAutomatic) {
  SpaceSource source = source_for(100, true);
  source.add_space(space_with("4,8", "1,2"));
  EXPECT_EQ(finish(source), (Labels{"--spec 0=8", "--spec 0=8 --spec 1=2", "--spec 1=2"}));
  EXPECT_TRUE(pool_.best()->is_only_briefly_checked());
  EXPECT_THROW(source.formulas_for({.specs = {{"0", "16"}}}), Error);
}

TEST_F(SpaceSearches, InferWhichConstantDividesTheWorkAndHowTheGridFollows) {
  otherwise = with_rows;
  SpaceSource source = inferring();
  finish(source);
  const VariantSpec& best = pool_.best()->spec;
  EXPECT_EQ(best.label(), "--spec 0=16 --groups 16,1,1");
  EXPECT_EQ(source.formulas_for(best.settings).grid_text,
            "ceil(groups_x*captured_spec0/spec0), groups_y, groups_z");
  EXPECT_TRUE(notes_.all().at(0).ends_with("what the shader computes: GAIN"));
  // This probe is right, but its grid is not the one that follows the constant.
  EXPECT_EQ(std::ranges::count(all_of(kScreening), "--spec 0=8"), 1);
  EXPECT_EQ(std::ranges::count(labels_of(pool_.contenders()), "--spec 0=8"), 0);
}

TEST_F(SpaceSearches, InferNoSpaceFromAConstantThatIsRightOnlyOnTheCapturedInputs) {
  otherwise = [](const VariantSpec& spec) {
    Behaviour one = with_rows(spec);
    one.suspect_from = kJudging;
    return one;
  };
  SpaceSource source = inferring();
  finish(source);
  EXPECT_EQ(calls[kScreening].size(), 1U);
  EXPECT_EQ(pool_.best(), nullptr);
  EXPECT_TRUE(notes_.all().back().starts_with("ROWS is left alone"));
}

TEST_F(SpaceSearches, StopWhenTheGpuIsLost) {
  by_label["--spec 0=4"].loses_gpu_from = kScreening;
  SpaceSource source = source_for(100);
  source.add_space(space_with("1..64"));
  EXPECT_THROW(finish(source), Error);
  EXPECT_EQ(calls[kScreening].size(), 1U);
}

}  // namespace
}  // namespace vkr
