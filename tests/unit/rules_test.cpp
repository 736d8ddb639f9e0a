#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "common/format/replace_rules.h"
#include "common/json/json.h"
#include "replay/search/sources/space.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

Bytes pushed_words(const Words& words) {
  const ByteView bytes = bytes_of(words);
  return {bytes.begin(), bytes.end()};
}

std::string random_formula(std::mt19937& random, int depth) {
  const auto pick = [&](const std::vector<std::string>& all) { return all[random() % all.size()]; };
  const auto inner = [&] { return random_formula(random, depth - 1); };
  if (depth == 0) return pick({"n", "groups_y", "C", "3", "16", "0.5"});
  switch (random() % 6) {
    case 0:
      return strf("{}({})", pick({"ceil", "floor", "-"}), inner());
    case 1:
      return strf("{}({}, {}, {})", pick({"min", "max"}), inner(), inner(), inner());
    case 2:
      return strf("({} ? {} : {})", inner(), inner(), inner());
    case 3:
      return strf("(({}) {})", inner(), pick({"% 16", "% C", "/ C", "/ 3", "^ 2"}));
    default:
      return strf("({} {} ({}))", inner(),
                  pick({"+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "&&", "||"}), inner());
  }
}

TEST(Expressions, GiveWhatTheirFormulasGive) {
  std::mt19937 random(1);
  measure::Variables variables{{"n", 0}, {"groups_y", 0}, {"C", 8}};
  for (int i = 0; i < 2000; ++i) {
    const measure::Formula formula(random_formula(random, 3), variables);
    const Expression compiled = formula.compile(
        {{"n", Expression::pushed(4, Scalar::kU32)}, {"groups_y", Expression::groups(1)}})[0];
    const Json json = compiled.to_json();
    ASSERT_EQ(Expression::from_json(Field(json, "test")), compiled);
    const uint32_t n = random() % 100;
    const uint32_t y = random() % 5;
    variables["n"] = n;
    variables["groups_y"] = y;
    const double expected = formula.values()[0];
    ASSERT_NEAR(compiled.evaluate({1, y, 1}, pushed_words({7, n})), expected,
                1e-9 * (1 + std::abs(expected)))
        << formula.text();
  }
}

TEST(Expressions, HoldForNoConstantThatWasNotPushed) {
  for (const char* text : {R"(["u32@4", 5, "!="])", R"([9, "u32@4", "min"])"})
    EXPECT_FALSE(Expression::from_json(Field::parse(text, "test")).holds({}, pushed_words({1})));
}

TEST(Expressions, ThatAreMalformedAreRefused) {
  for (const char* text : {"[]", R"([1, "+"])", "[1, 2]", R"(["u32@99999"])", R"([""])"})
    EXPECT_THROW(Expression::from_json(Field::parse(text, "test")), Error) << text;
}

class DescribedRule : public testing::Test {
 protected:
  // For the dispatch with KV 8192 and a split of 256.
  static ReplaceRule rule_for(const std::string& bc, SpaceSpec spec) {
    Shader shader = shader_from(R"(
      layout(constant_id = 0) const uint Bc = 32;
      layout(push_constant) uniform Push { uint KV; uint split_kv; };
      layout(binding = 0) buffer Y { uint y; };
      void main() { y = Bc + KV + split_kv; })");
    shader.groups = {33, 8, 1};
    shader.push_constants = pushed_words({8192, 256});
    spec.parameters = {{SpaceSpec::kSpec, {"Bc", bc}}};
    Space space(spec, shader);
    EXPECT_TRUE(space.variant({0}));
    const DispatchFormulas formulas = space.dispatch_formulas();
    return {.conditions = formulas.conditions, .grid = formulas.grid};
  }
};

TEST_F(DescribedRule, AppliesOnlyWhereItsConditionsHold) {
  const ReplaceRule rule = rule_for("64", {.constraints = {"split_kv % Bc == 0", "Bc > 1"}});
  EXPECT_EQ(rule.conditions.size(), 1U);
  EXPECT_EQ(rule.grid_for({33, 8, 1}, false, pushed_words({16384, 512})), (Groups{33, 8, 1}));
  EXPECT_FALSE(rule.grid_for({33, 8, 1}, false, pushed_words({9472, 288})));
  EXPECT_FALSE(rule.grid_for({}, true, pushed_words({16384, 512})));
}

TEST_F(DescribedRule, ComputesTheGridOfEachDispatch) {
  const ReplaceRule rule = rule_for("64", {.groups = "captured_KV / Bc, groups_y"});
  EXPECT_EQ(rule.grid_for({33, 8, 2}, false, pushed_words({640, 0})), (Groups{10, 8, 2}));
  EXPECT_FALSE(rule.grid_for({33, 8, 2}, false, pushed_words({650, 0})));
  EXPECT_FALSE(rule.grid_for({33, 8, 2}, false, pushed_words({0, 0})));
}

TEST_F(DescribedRule, KeepsAConstantThatFollowsFromAPushConstant) {
  const ReplaceRule rule = rule_for("{split_kv / 4}", {});
  EXPECT_TRUE(rule.grid_for({1, 1, 1}, false, pushed_words({1, 256})));
  EXPECT_FALSE(rule.grid_for({1, 1, 1}, false, pushed_words({1, 512})));
}

TEST_F(DescribedRule, RefusesAFunctionThatTheLayerLacks) {
  EXPECT_THROW(rule_for("64", {.constraints = {"sqrt(KV) > 1"}}), Error);
}

TEST(Rules, ThatChangeTheGridSkipPipelinesWithABaseGroup) {
  const ReplaceRule rule{{PipelineState()}, {.groups = Groups{1, 1, 1}}};
  EXPECT_TRUE(rule.matches_pipeline({}));
  PipelineState with_base;
  with_base.flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  EXPECT_FALSE(rule.matches_pipeline(with_base));
}

TEST(Rules, WithAnyBitFlippedAreRefusedOrTheSame) {
  const ReplaceRule rule{.when = {PipelineState(), Groups{64, 2, 1}, pushed_words({5, 6})},
                         .then = {.groups = Groups{16, 2, 1}},
                         .conditions = {Expression::pushed(4, Scalar::kU32)},
                         .basis = Basis::kDescribed};
  const std::string text = json_line(rule_to_json(rule));
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * text.size(); ++bit) {
    std::string damaged = text;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    try {
      EXPECT_EQ(rule_from_json(Field::parse(damaged, "test")), rule) << damaged;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 7 * text.size());
}

}  // namespace
}  // namespace vkr
