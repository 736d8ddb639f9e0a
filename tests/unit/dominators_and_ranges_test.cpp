#include <gtest/gtest.h>

#include "replay/spirv/analysis/dominators.h"
#include "replay/spirv/analysis/integer_ranges.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

// Whether `block` can be reached from the start of the only function without passing `avoided`.
bool is_reached_without(const spirv::Flow& flow, size_t block, size_t avoided) {
  std::set<size_t> seen;
  for (std::vector<size_t> pending{0}; !pending.empty();) {
    const size_t next = pending.back();
    pending.pop_back();
    if (next == avoided || !seen.insert(next).second) continue;
    for (const uint32_t target : flow.blocks()[next].targets)
      pending.push_back(flow.index_of(target));
  }
  return seen.contains(block);
}

TEST(Dominators, AreTheBlocksWithoutWhichAnotherCannotBeReached) {
  for (const char* flag : {"-O0", "-O"}) {
    const Shader shader = shader_from(R"(
      layout(binding = 0) buffer Y { uint y[]; };
      void main() {
        for (uint k = 0; k < y[0]; ++k) {
          if (y[k] == 1) continue;
          if (y[k] == 2) return;
          switch (y[k + 1]) { case 0: y[1] = 1; case 1: y[2] = 2; break; default: continue; }
          do { if (y[3] > 4) break; y[3] += k; } while (y[4] > 0 && y[5] > 0);
        }
        if (y[6] > 0) { y[7] = 1; return; } else { return; }
      })",
                                      flag);
    const Analysis analysis(shader);
    const spirv::Dominators dominators(analysis.flow);
    const size_t count = analysis.flow.blocks().size();
    ASSERT_GT(count, 15);
    for (size_t a = 0; a < count; ++a)
      for (size_t b = 0; b < count; ++b)
        EXPECT_EQ(dominators.dominates(a, b), is_reached_without(analysis.flow, b, count) &&
                                                  !is_reached_without(analysis.flow, b, a))
            << flag << " " << a << " " << b;
  }
}

// The range of each value that `body` stores in y, if each that it loads from x is from 3 to 9.
std::vector<std::pair<uint64_t, uint64_t>> stored_ranges(const std::string& body) {
  const Shader shader =
      shader_from("layout(binding = 0) buffer B { uint x; uint y; };\nvoid main() {" + body + "}");
  const Analysis analysis(shader);
  const auto is_in_buffer = [&](uint32_t pointer) {
    return analysis.module.definition(analysis.type_of(pointer))[2] ==
           spv::StorageClassStorageBuffer;
  };
  IntegerRanges ranges(analysis);
  ranges.follow_variables();
  std::vector<std::pair<uint64_t, uint64_t>> found;
  for (const size_t place : analysis.places()) {
    const spirv::Instruction& one = analysis.at(place);
    if (one.op() == spv::OpLoad && is_in_buffer(one[3])) ranges.assume(one[2], 0, {3, 9});
    if (one.op() == spv::OpStore && is_in_buffer(one[1]))
      found.emplace_back(ranges.of(one[2]).least, ranges.of(one[2]).greatest);
  }
  return found;
}

TEST(IntegerRanges, FollowArithmeticAndVariablesThatAreStoredOnce) {
  const std::vector<std::pair<uint64_t, uint64_t>> expected{{7, 19}, {0, 6},   {1, 4},  {0, 4},
                                                            {3, 5},  {24, 72}, {3, 20}, {4, 10}};
  EXPECT_EQ(
      stored_ranges("y = x * 2 + 1; y = x - 3; y = x / 2; y = x % 5; y = min(x, 5u);"
                    "y = x << 3; y = mix(x, 20u, x > 4); uvec2 v = uvec2(0, x + 1); y = v.y;"),
      expected);
}

TEST(IntegerRanges, KnowNothingOfWhatMayWrapOrChange) {
  const std::vector<std::pair<uint64_t, uint64_t>> expected(6, {0, UINT32_MAX});
  EXPECT_EQ(stored_ranges("y = x - 4; y = x + 0xFFFFFFF8u; y = x * 0x20000000u; y = x << 29;"
                          "y = 100 / (x - 3); uint k = x; k += 100; y = k;"),
            expected);
}

}  // namespace
}  // namespace vkr
