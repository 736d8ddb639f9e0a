// What replay knows about drivers: their statistics, their subgroup sizes and their watchdogs.
#include <gtest/gtest.h>

#include "replay/model/compiled_shader.h"
#include "replay/spirv/fixed_grid.h"
#include "replay/spirv/tools.h"
#include "replay/worker/sliced_dispatch.h"
#include "replay/worker/subgroup_size.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

TEST(DriverStatistics, OfAnvAndNvkHaveCommonNames) {
  const std::map<Statistic, std::vector<std::string>> names{
      {Statistic::kVgprs, {"GRF registers", "Number of GPRs"}},
      {Statistic::kLdsBytes, {"Workgroup Memory Size", "Shared size"}},
      {Statistic::kSpilledVgprs, {"Spills", "Spill Count", "Spills to memory"}},
      {Statistic::kScratchBytes, {"Scratch Memory Size", "SLM size", "SLM Size"}},
      {Statistic::kInstructions, {"Instruction Count", "Instruction count"}},
      {Statistic::kWaves, {"Max warps/SM"}},
      {Statistic::kCodeBytes, {"Code Size"}}};
  for (const auto& [statistic, all] : names)
    for (const std::string& name : all) EXPECT_EQ(common_statistic(name), statistic) << name;
  EXPECT_FALSE(common_statistic("Spills to reg"));
}

TEST(GridSlices, HoldEachWorkgroupOnceAndInOrder) {
  for (const Groups& grid : {Groups{3, 4, 2}, Groups{1, 5, 1}, Groups{1, 1, 4}, Groups{6, 1, 2}})
    for (uint64_t end = 0; end <= uint64_t{grid[0]} * grid[1] * grid[2]; ++end)
      for (uint64_t begin = 0; begin <= end; ++begin) {
        uint64_t next = begin;
        for (const auto& [first, count] : boxes_of(grid, begin, end))
          for (uint32_t z = first[2]; z < first[2] + count[2]; ++z)
            for (uint32_t y = first[1]; y < first[1] + count[1]; ++y)
              for (uint32_t x = first[0]; x < first[0] + count[0]; ++x)
                ASSERT_EQ((z * grid[1] + y) * grid[0] + x, next++);
        ASSERT_EQ(next, end);
      }
}

TEST(GridSlices, NeedAShaderThatDoesNotLoadTheGrid) {
  Shader shader = shader_from(
      "layout(binding = 0) buffer B { uvec3 all; uint one; };"
      "void main() { all = gl_NumWorkGroups; one = gl_NumWorkGroups[one]; }");
  shader.groups = {71, 72, 73};
  const Words fixed = spirv::with_fixed_grid(shader).value();
  EXPECT_FALSE(spirv::find_fault(fixed));
  const std::string text = spirv::disassemble(fixed).value();
  EXPECT_NE(text.find("OpVectorExtractDynamic"), std::string::npos);
  EXPECT_NE(text.find(" 73\n"), std::string::npos);
}

TEST(GridSlices, AreNotMadeWhereWorkgroupsCouldWaitForEachOther) {
  const auto is_sliced = [](const std::string& statement, uint32_t groups) {
    Shader shader = shader_from(
        "layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint n; }; void main() {" +
        statement + "}");
    shader.groups = {groups, 1, 1};
    Capture capture;
    capture.views.emplace_back();
    return SlicedDispatch::prepare(shader, capture, gpu::PhysicalDevice()).has_value();
  };
  EXPECT_TRUE(is_sliced("n = 1;", 1000));
  EXPECT_FALSE(is_sliced("atomicAdd(n, 1);", 1000));
  EXPECT_TRUE(is_sliced("atomicAdd(n, 1);", 60000));
}

class SubgroupSizes : public testing::Test {
 protected:
  SubgroupSizes() {
    radv_.driver_name = "radv";
    radv_.subgroups.subgroupSize = 64;
    radv_.subgroup_sizes = {{}, nullptr, 32, 64, UINT32_MAX, VK_SHADER_STAGE_COMPUTE_BIT};
    capture_.device.driver_name = "NVIDIA";
  }

  uint32_t required_on(const gpu::PhysicalDevice& device, uint32_t requested) const {
    Shader shader = shader_;
    SubgroupSize(capture_, {&shader}, requested).apply(shader, device);
    return shader.state.required_subgroup_size;
  }

  gpu::PhysicalDevice radv_;
  Capture capture_;
  Shader shader_ = shader_from(
      "#extension GL_KHR_shader_subgroup_basic : require\n"
      "layout(binding = 0) buffer B { uint n; }; void main() { n = gl_SubgroupSize; }");
};

TEST_F(SubgroupSizes, AreRequiredOfAGpuWithAnotherDefault) {
  EXPECT_EQ(required_on(radv_, 0), 32U);
  EXPECT_EQ(SubgroupSize(capture_, {&shader_}, 0).mismatch(shader_, radv_), "");
  capture_.device.subgroup_size = 8;
  EXPECT_EQ(required_on(radv_, 0), 0U);
  EXPECT_NE(SubgroupSize(capture_, {&shader_}, 0).mismatch(shader_, radv_), "");
}

TEST_F(SubgroupSizes, AreGivenOnRequestOrRefused) {
  EXPECT_EQ(required_on(radv_, 64), 64U);
  EXPECT_THROW(required_on(radv_, 16), Error);
  gpu::PhysicalDevice lavapipe;
  lavapipe.driver_name = "llvmpipe";
  lavapipe.subgroups.subgroupSize = 32;
  EXPECT_THROW(required_on(lavapipe, 32), Error);
}

}  // namespace
}  // namespace vkr
