#include <gtest/gtest.h>

#include <cmath>

#include "replay/inspect/stats/amd_assembly.h"
#include "replay/inspect/stats/counter_summary.h"

namespace vkr::isa {
namespace {

TEST(Counters, GiveTheClockAndHitRates) {
  const CounterSummary summary = summarize_counters({{"GPU active cycles", 50000},
                                                     {"L0 cache hit ratio", 87.5},
                                                     {"L1 cache hit ratio", NAN},
                                                     {"L2 cache hit ratio", 4e9}},
                                                    20000);
  EXPECT_EQ(summary.clock_mhz, 2500);
  EXPECT_EQ(summary.hit_percent[0], 87.5);
  EXPECT_FALSE(summary.hit_percent[1] || summary.hit_percent[2]);
}

TEST(Counters, GiveNoClockWithoutCyclesAndATime) {
  EXPECT_FALSE(summarize_counters({{"GPU active cycles", 50000}}, 0).clock_mhz);
  EXPECT_FALSE(summarize_counters({{"GPU active cycles", 0}}, 100).clock_mhz);
  EXPECT_FALSE(summarize_counters({}, 100).gpu_cycles);
}

TEST(Isa, IsCountedByKind) {
  const auto mix = instruction_mix(
      "BB0:\n\tv_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7] ; "
      "cc404000\n\ts_buffer_load_b32 s0, s[0:3]\n"
      "\tds_load_b32 v1, v2\n\ts_wait_dscnt 0x0\n\ts_barrier_wait -1\n\tv_add_f32 v0, v1, "
      "v2\n\ts_endpgm\n\ts_code_end\n");
  const std::vector<std::pair<std::string, size_t>> expected{
      {"matrix", 1},   {"memory", 1},   {"lds", 1},    {"waits", 1},
      {"barriers", 1}, {"branches", 0}, {"vector", 1}, {"scalar", 1}};
  EXPECT_EQ(mix, expected);
  EXPECT_TRUE(instruction_mix("mov(8) g4<1>F g2<0,1,0>F").empty());
}

TEST(Isa, DiffsIgnoreRenumberingAndNothingElse) {
  const std::string before =
      "BB1:\n v_fma_f32 v1, -v2, |s3|, v4.l ; 01\n ds_read_b64 v[2:3], v0 offset:16\n s_branch "
      "BB7\n";
  EXPECT_EQ(isa_diff(before,
                     "BB2:\n v_fma_f32 v9, -v10, |s4|, v5.l ; 02\n ds_read_b64 v[8:9], v7 "
                     "offset:16\n s_branch BB9\n"),
            "");
  for (const auto& [from, to] : {std::pair("offset:16", "offset:32"), std::pair("v[2:3]", "v[2:5]"),
                                 std::pair("|s3|", "|v3|")}) {
    std::string after = before;
    after.replace(after.find(from), std::string_view(from).size(), to);
    EXPECT_NE(isa_diff(before, after).find(to), std::string::npos);
  }
}

}  // namespace
}  // namespace vkr::isa
