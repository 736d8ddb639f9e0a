#include "replay/spirv/removals.h"

#include <gtest/gtest.h>

#include "replay/spirv/editor.h"

namespace vkr::spirv {
namespace {

constexpr uint32_t kDecodeVector = 5447;

Words module_with(const std::vector<Words>& instructions) {
  Words words{spv::MagicNumber, 0x10600, 0, 100, 0};
  for (const Words& one : instructions) words.insert(words.end(), one.begin(), one.end());
  return words;
}

Words capability(uint32_t value) { return instruction(spv::OpCapability, {value}); }

// `masks` are the memory operands and the tensor addressing operands.
Words tensor_load(const Words& masks) {
  Words operands{1, 2, 3, 4, 5};
  operands.insert(operands.end(), masks.begin(), masks.end());
  return instruction(kCooperativeMatrixLoadTensor, operands);
}

TEST(Removals, TakeTheVectorDecoderOutOfEachTensorLoad) {
  const Words compiled =
      module_with({capability(1), capability(kDecodeVector), tensor_load({0, 6, 20, 21}),
                   tensor_load({2, 4, 7, 19, 20, 21}), tensor_load({2, 4, 1, 19})});
  const Words captured = module_with({capability(1), tensor_load({0, 2, 20}),
                                      tensor_load({2, 4, 3, 19, 20}), tensor_load({2, 4, 1, 19})});
  const Removals removals = find_removals(captured, compiled);
  EXPECT_TRUE(keep_meaning(removals));
  EXPECT_EQ(apply_removals(compiled, removals), captured);
  EXPECT_TRUE(find_removals(compiled, compiled).empty());

  // An edit has other ids, and another compiler gives other code.
  const Words edited = module_with({capability(kDecodeVector), tensor_load({0, 6, 30, 31})});
  EXPECT_EQ(apply_removals(edited, removals), module_with({tensor_load({0, 2, 30})}));
  EXPECT_EQ(find_removals(captured, edited), removals);
}

TEST(Removals, FollowAnyExtensionIfNothingElseDiffers) {
  const Words kept = instruction(spv::OpDecorate, {7, spv::DecorationBinding, 0});
  const Words mode = instruction(spv::OpExecutionMode, {6, 6023});
  const Words compiled =
      module_with({capability(5629), mode, kept, instruction(spv::OpDecorate, {8, 4469}),
                   instruction(spv::OpAssumeTrueKHR, {9})});
  const Removals removals = find_removals(module_with({kept}), compiled);
  EXPECT_EQ(apply_removals(compiled, removals), module_with({kept}));
  EXPECT_FALSE(keep_meaning(removals));
  EXPECT_TRUE(find_removals(module_with({kept, kept}), compiled).empty());
  // Without a capability or an extension that goes too, this is a difference in the source.
  EXPECT_TRUE(find_removals(module_with({kept}), module_with({mode, kept})).empty());
}

TEST(Removals, LeaveATruncatedLoadAsItIs) {
  const Words damaged = module_with({tensor_load({0, 6})});
  EXPECT_EQ(apply_removals(damaged, {Removal{kCooperativeMatrixLoadTensor, {4}}}), damaged);
}

}  // namespace
}  // namespace vkr::spirv
