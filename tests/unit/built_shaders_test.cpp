#include "replay/source/built_shaders.h"

#include <gtest/gtest.h>

#include "tests/unit/glsl.h"

namespace vkr {
namespace {

Shader with_body(const std::string& body) {
  return shader_from(R"(layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
void main() { const uint i = gl_GlobalInvocationID.x; )" +
                         body + "}",
                     "-O");
}

class BuiltShadersTest : public testing::Test {
 protected:
  static const Shader& captured() {
    static const Shader shader = with_body("y[i] = sin(x[i]) * x[i + 1] + exp(x[i + 2]) * 3;");
    return shader;
  }
  static const Shader& edited() {
    static const Shader shader = with_body("y[i] = sin(x[i]) * x[i + 1] + exp(x[i + 2]) * 4;");
    return shader;
  }
  static const Shader& other() {
    static const Shader shader = with_body("for (int n = 0; n < int(x[0]); ++n) y[n ^ i] = n;");
    return shader;
  }

  void add(const std::string& name, const Shader& shader) const {
    make_folders((build_.path() / name).parent_path());
    write_file(build_.path() / name, bytes_of(shader.spirv));
  }

  // "FILE by HOW", or why there is no match.
  std::string match(const std::string& pipeline, const std::string& built_as = "",
                    const std::string& source = "") const {
    const BuiltMatch found = BuiltShaders(build_.path())
                                 .match({{captured(), pipeline, built_as, source}}, may_guess_)[0];
    return found.file.empty() ? found.reason
                              : found.file.stem().string() + " by " + name_of(found.by);
  }

  bool refuses(const std::string& pipeline, const std::string& why) const {
    return match(pipeline).find(why) != std::string::npos;
  }

  ScratchFolder build_;
  bool may_guess_ = false;
};

TEST_F(BuiltShadersTest, TakesTheFormWithTheCapturedCodeBeforeThePlainName) {
  add("mul_f32.spv", other());
  add("mul_f32_subgroup.spv", captured());
  EXPECT_EQ(match("mul_f32"), "mul_f32_subgroup by code");
  add("mul_f32_subgroup.spv", edited());
  may_guess_ = true;
  EXPECT_EQ(match("mul_f32"), "mul_f32_subgroup by similarity");
  EXPECT_EQ(match("mul_f32", "mul_f32_subgroup"), "mul_f32_subgroup by source");
}

TEST_F(BuiltShadersTest, DoesNotLetAnUnchangedTwinHideAChange) {
  add("blur.comp.spv", other());
  add("twin.spv", captured());
  EXPECT_EQ(match("blur"), "blur.comp by name");
  EXPECT_EQ(match("blur", "twin"), "blur.comp by name");
  add("old/blur.spv", captured());
  EXPECT_TRUE(refuses("blur", "have the same name and differ"));
}

TEST_F(BuiltShadersTest, NeverGuessesAFileWhoseNameContradictsThePipelines) {
  add("cpy_f16_f32.spv", edited());
  add("cpy_f32_f16_fast.spv", edited());
  EXPECT_TRUE(refuses("cpy_f32_f16", "or a name that fits"));
}

TEST_F(BuiltShadersTest, GuessesForAnUnnamedPipelineOnlyWithAClearLead) {
  add("a.spv", other());
  EXPECT_TRUE(refuses("", "is only"));
  EXPECT_EQ(match("", "", "a.comp"), "a by source");
  add("b.spv", edited());
  EXPECT_TRUE(refuses("", "b.spv is a guess"));
  may_guess_ = true;
  EXPECT_EQ(match(""), "b by similarity");
  add("c.spv", with_body("y[i] = sin(x[i]) * x[i + 1] + exp(x[i + 2]) * 5;"));
  EXPECT_TRUE(refuses("", "equally like"));
}

}  // namespace
}  // namespace vkr
