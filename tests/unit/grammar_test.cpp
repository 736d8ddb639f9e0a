#include <gtest/gtest.h>

#include "common/spirv/usage.h"
#include "replay/check/sanitize/arithmetic/check.h"
#include "replay/check/sanitize/arithmetic/mark_tracker.h"
#include "replay/check/sanitize/undefined/check.h"
#include "replay/instrument/access_path.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr uint32_t kFutureOp = 60000;

Words ids_in(uint32_t op, const Words& operands) {
  const Words words = spirv::instruction(op, operands);
  return spirv::Instruction(words).id_operands();
}

Words module_made_of(const std::vector<Words>& instructions) {
  Words words{spv::MagicNumber, 0x10600, 0, 100, 0};
  for (const Words& one : instructions) words.insert(words.end(), one.begin(), one.end());
  return words;
}

TEST(Grammar, TellsIdsFromLiterals) {
  EXPECT_EQ(ids_in(spv::OpVectorShuffle, {1, 2, 3, 4, 5, 6}), (Words{3, 4}));
  EXPECT_EQ(ids_in(spv::OpExtInst, {1, 2, 3, 4, 5, 6}), (Words{3, 5, 6}));
  EXPECT_EQ(ids_in(spv::OpConstant, {1, 2, 3, 4}), Words());
  EXPECT_EQ(ids_in(spv::OpSpecConstantOp, {1, 2, spv::OpCompositeInsert, 3, 4, 5}), (Words{3, 4}));
  EXPECT_EQ(ids_in(spv::OpEntryPoint, {5, 2, 0x6E69616D, 0, 7, 8}), (Words{2, 7, 8}));
  EXPECT_EQ(ids_in(spv::OpDecorate, {1, spv::DecorationBinding, 3}), Words{1});
  EXPECT_EQ(ids_in(spv::OpExecutionModeId, {1, spv::ExecutionModeLocalSizeId, 3}), (Words{1, 3}));
}

TEST(Grammar, FollowsTheParametersOfMasks) {
  // The alignment 16 is a literal, and the scopes 7 and 8 are ids.
  EXPECT_EQ(ids_in(spv::OpCopyMemory, {1, 2, 0xA, 16, 7, 0x10, 8}), (Words{1, 2, 7, 8}));
  EXPECT_EQ(ids_in(spirv::kCooperativeMatrixLoadTensor, {1, 2, 3, 4, 5, 2, 16, 6, 20, 21}),
            (Words{3, 4, 5, 20, 21}));
  // Whatever follows an unknown bit may be an id.
  EXPECT_EQ(ids_in(spv::OpLoad, {1, 2, 3, 0x80000002, 16, 9}), (Words{3, 9}));
}

TEST(Grammar, KnowsTheWidthOfASwitchAndTheResultOfAFutureInstruction) {
  const Words words = module_made_of(
      {spirv::instruction(spv::OpTypeInt, {1, 64, 0}), spirv::instruction(kFutureOp, {1, 2, 9}),
       spirv::instruction(spv::OpSwitch, {2, 10, 5, 6, 11, 7, 8, 12}),
       spirv::instruction(kFutureOp, {2, 3})});
  const spirv::Module module(words, "test");
  EXPECT_EQ(module.type_of(2), 1U);
  EXPECT_EQ(module.instructions()[1].id_operands(), Words{9});
  EXPECT_EQ(module.instructions()[2].id_operands(), (Words{2, 10, 11, 12}));
  EXPECT_EQ(module.instructions()[3].result_id(), 0U);
  EXPECT_EQ(module.instructions()[3].id_operands(), (Words{2, 3}));
}

TEST(Grammar, KeepsALiteralFromCountingAsAWrite) {
  const auto is_written = [](const Words& use) {
    const Words words =
        module_made_of({spirv::instruction(spv::OpVariable, {9, 1, spv::StorageClassStorageBuffer}),
                        spirv::instruction(spv::OpFunction, {9, 2, 0, 9}), use,
                        spirv::instruction(spv::OpFunctionEnd, {})});
    return spirv::find_usage(spirv::Module(words, "test"), 2).variables[1].written;
  };
  EXPECT_FALSE(is_written(spirv::instruction(spv::OpSDot, {9, 3, 4, 5, 1})));
  EXPECT_TRUE(is_written(spirv::instruction(kFutureOp, {4, 5, 1})));
}

TEST(ScalarLayouts, TraceEachScalarOfAMoveToItsSource) {
  const Shader shader = shader_from(R"(
    layout(binding = 0) buffer Data { mat2x3 from; mat3x2 to; vec4 v; };
    void main() { to = transpose(from); v.xyz = v.wzx; })");
  const Analysis analysis(shader);
  std::map<uint32_t, Words> positions;
  for (const spirv::Instruction& one : analysis.module.instructions())
    if (one.op() == spv::OpTranspose || one.op() == spv::OpVectorShuffle)
      for (uint32_t i = 0; i < analysis.layout.count(one.result_type()); ++i)
        positions[one.op()].push_back(analysis.layout.source_of(one, i).position);
  EXPECT_EQ(positions[spv::OpTranspose], (Words{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(positions[spv::OpVectorShuffle], (Words{3, 2, 0}));
}

// This glslc knows none of the newer instructions, so each takes the place of an OpSelect.
Shader shader_with(uint32_t op, const std::string& body) {
  Shader shader = shader_from(R"(
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_spirv_intrinsics : require
    layout(binding = 0) buffer Data { float x[]; };
    spirv_instruction(id = 169) float stand_in(f16vec2 a, f16vec2 b, float c);
    spirv_instruction(id = 169) float stand_in(float a, float b, float c);
    void main() {)" + body + "}");
  const Words plain = shader.spirv;
  const spirv::Module module(plain, "test");
  for (const spirv::Instruction& one : module.instructions())
    if (one.op() == spv::OpSelect)
      shader.spirv[one.from(0).data() - plain.data()] += op - spv::OpSelect;
  shader.read_interface();
  return shader;
}

// Also adds the code that follows the origins' values, and checks that it examines each origin.
std::string origins_in(const Shader& shader, decltype(&nan_rules) make_rules) {
  const Analysis analysis(shader);
  Instrumenter code(analysis);
  const std::unique_ptr<OriginRules> rules = make_rules(code, analysis);
  const MarkRoutes routes(analysis, *rules);
  const MarkTracker tracker(code, analysis, *rules, routes, routes.origins());
  const Words words = code.finish();
  const spirv::Module instrumented(words, "test");
  std::vector<std::string> texts;
  for (const size_t place : routes.origins()) {
    const Operation origin(analysis, place);
    texts.push_back(origin.text());
    if (origin.op == spv::OpFConvert) continue;
    EXPECT_TRUE(std::ranges::any_of(instrumented.instructions(), [&](const auto& one) {
      return one.op() == spv::OpBitcast && one[3] == origin.result;
    })) << origin.text();
  }
  return join(texts, ", ");
}

TEST(NewerArithmetic, IsAnOriginAndPassesEarlierOnesOn) {
  const Shader fma = shader_with(spirv::kFma, "x[0] = stand_in(x[1] * x[2], x[3], x[4]);");
  EXPECT_EQ(origins_in(fma, overflow_rules), "a multiplication, fma()");
  EXPECT_EQ(origins_in(fma, nan_rules), "a multiplication, fma()");
  EXPECT_TRUE(unexamined_arithmetic(Analysis(fma), CheckDepth::kFull).empty());
  for (const uint32_t op : {spirv::kFDot2MixAcc32, spirv::kFDot2MixAcc16, spirv::kFDot4MixAcc32}) {
    const Shader dot = shader_with(op, "x[0] = stand_in(f16vec2(x[1]), f16vec2(2), x[2] * x[3]);");
    EXPECT_EQ(origins_in(dot, overflow_rules),
              "a conversion, a multiplication, a mixed-precision dot product");
    EXPECT_EQ(origins_in(dot, nan_rules), "a multiplication, a mixed-precision dot product");
    EXPECT_TRUE(unexamined_arithmetic(Analysis(dot), CheckDepth::kFull).empty());
  }
}

TEST(NewerArithmetic, PassesUndefinedValuesOn) {
  const auto origins = [](uint32_t op, const std::string& target) {
    const Shader shader = shader_with(
        op, "float unset, unused; " + target + " = stand_in(f16vec2(1), f16vec2(2), unset);");
    return count_undefined_origins(Analysis(shader));
  };
  for (const uint32_t op : {spirv::kFma, spirv::kFDot2MixAcc32, spirv::kFDot4MixAcc32}) {
    EXPECT_EQ(origins(op, "x[0]"), 1U);
    EXPECT_EQ(origins(op, "unused"), 0U);
  }
  // An instruction without a rule counts as a use, so that it can be listed.
  EXPECT_EQ(origins(kFutureOp, "unused"), 1U);
}

TEST(NewerArithmetic, IsNamedIfNoCheckUnderstandsIt) {
  const std::string body = "x[0] = stand_in(x[1], x[2], x[3]);";
  const Shader known = shader_with(spv::OpFwidth, body);
  const Shader future = shader_with(kFutureOp, body);
  const std::string start = "overflow, NaNs and wrapping were not checked in or through ";
  const std::string name = "an instruction with the opcode 60000";
  EXPECT_EQ(unexamined_arithmetic(Analysis(known), CheckDepth::kFull),
            std::vector{start + "OpFwidth"});
  EXPECT_EQ(unexamined_arithmetic(Analysis(future), CheckDepth::kFull), std::vector{start + name});
  EXPECT_TRUE(find_unknown_accesses(Analysis(known)).empty());
  EXPECT_EQ(find_unknown_accesses(Analysis(future)), std::set{name});
}

}  // namespace
}  // namespace vkr
