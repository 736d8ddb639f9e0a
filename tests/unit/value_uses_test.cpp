#include "replay/spirv/analysis/value_uses.h"

#include <gtest/gtest.h>

#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr const char* kItemsAndSizes = R"(
  struct Item { float weight; uint next; };
  layout(binding = 0) buffer Items { Item items[]; };
  layout(binding = 1) buffer Out { float y[]; };
  layout(push_constant) uniform Push { uint n; uint stride; };
  shared uint staged[64];
  shared float table[16];
  #define i gl_GlobalInvocationID.x
  void pass_on(uint from, out uint to) { to = from + 1; }
)";
constexpr uint32_t kUnsafeUses =
    ScalarUse::kCritical | ScalarUse::kTableIndex | ScalarUse::kLoopCondition;

// Each test runs with and without optimisation, which turns variables into OpPhi.
class ValueUses : public testing::TestWithParam<const char*> {
 protected:
  // Returns the uses of an item's weight and next, and of n and stride.
  static std::array<uint32_t, 4> uses_in(const std::string& body) {
    std::array<uint32_t, 4> uses{};
    for (const BlockUses& block : find_value_uses(
             shader_from(std::string(kItemsAndSizes) + "void main() {" + body + "}", GetParam())))
      for (size_t i = 0; i < 2; ++i)
        if (block.is_push_constants)
          uses[2 + i] = block.members[i].scalars[0].uses;
        else if (block.binding == 0)
          uses[i] = block.members[0].scalars[i].uses;
    return uses;
  }
};

TEST_P(ValueUses, FollowAnIndexThroughCallsAndSharedMemory) {
  const auto uses = uses_in(
      "uint k; pass_on(items[i].next, k); staged[i] = k; barrier();"
      "y[staged[63 - i]] = items[i].weight;");
  EXPECT_EQ(uses[0] & kUnsafeUses, 0U);
  EXPECT_NE(uses[1] & ScalarUse::kCritical, 0U);
}

TEST_P(ValueUses, TellATableLookupFromAStoreIndex) {
  EXPECT_EQ(uses_in("y[i] = table[items[i].next & 15];")[1] & kUnsafeUses, ScalarUse::kTableIndex);
  EXPECT_NE(uses_in("table[items[i].next] = 1; y[i] = table[0];")[1] & ScalarUse::kCritical, 0U);
}

TEST_P(ValueUses, FindAValueThatDecidesWhetherALoopAdvances) {
  EXPECT_EQ(uses_in("for (uint k = 0; k < 9;) { y[i] += 1; if (items[i].weight > y[i]) ++k; }")[0] &
                kUnsafeUses,
            ScalarUse::kLoopCondition);
  EXPECT_EQ(
      uses_in("for (uint k = 0; k < n; ++k) if (items[k].weight > 0) y[i] += 1;")[0] & kUnsafeUses,
      0U);
}

TEST_P(ValueUses, TellABoundFromAStrideAndFromAnExactLoopLimit) {
  const auto uses = uses_in("if (i < n) y[i * stride] = 1;");
  EXPECT_EQ(uses[2], ScalarUse::kBound | ScalarUse::kVariableBound);
  EXPECT_NE(uses[3] & ScalarUse::kCritical, 0U);
  EXPECT_NE(uses_in("for (uint k = 0; k != n; k += 4) y[i] += 1;")[2] & ScalarUse::kCritical, 0U);
}

TEST_P(ValueUses, TellAFlagThatPicksAnIndexFromAValueThatIsOne) {
  const auto uses = uses_in("y[n == 2 ? i : 63 - i] = items[stride].weight;");
  EXPECT_EQ(uses[2] & ScalarUse::kCriticalValue, 0U);
  EXPECT_NE(uses[3] & ScalarUse::kCriticalValue, 0U);
}

TEST_P(ValueUses, FollowTexelsButNotTheSizeOfTheirImage) {
  const std::vector<BlockUses> blocks = find_value_uses(shader_from(R"(
      layout(binding = 0, r32i) uniform iimage2D places;
      layout(binding = 1, r32f) uniform image2D picture;
      void main() {
        const ivec2 at = min(imageLoad(places, ivec2(0)).xx, imageSize(picture) - 1);
        imageStore(picture, at, imageLoad(picture, at) * 2);
      })",
                                                                    GetParam()));
  ASSERT_EQ(blocks.size(), 2U);
  for (const BlockUses& block : blocks)
    EXPECT_EQ((block.members[0].uses & kUnsafeUses) != 0, block.binding == 0);
}

INSTANTIATE_TEST_SUITE_P(Optimisation, ValueUses, testing::Values("-O0", "-O"));

}  // namespace
}  // namespace vkr
