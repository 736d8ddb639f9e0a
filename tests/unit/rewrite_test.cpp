#include "replay/spirv/rewrite/rewrite.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "replay/spirv/tools.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr const char* kRewriteHead = R"(
  #extension GL_EXT_nonuniform_qualifier : require
  #extension GL_EXT_null_initializer : require
  #extension GL_EXT_buffer_reference : require
  #extension GL_KHR_memory_scope_semantics : require
  #extension GL_KHR_shader_subgroup_arithmetic : require
  #extension GL_ARB_gpu_shader_int64 : require
  #extension GL_AMD_shader_ballot : require
  layout(local_size_x = 8, local_size_y = 4) in;
  layout(binding = 0) readonly buffer X { uint x[]; };
  layout(binding = 1) buffer Y { uint y[]; };
  layout(binding = 2) buffer Planes { uint z[]; } planes[4];
  layout(binding = 3) coherent buffer Flags { uint flags[]; };
  layout(buffer_reference) buffer Far { uint far[]; };
  layout(push_constant) uniform Push { uint n; uint unused; Far address; uint table[2]; };
  #define i gl_GlobalInvocationID.x
  #define lane gl_LocalInvocationIndex
)";

// Each test runs without optimisation and with it.
class Rewrites : public testing::TestWithParam<const char*> {
 protected:
  // It is dispatched as 10,7,1 workgroups with n = 80.
  static Shader program(const std::string& body, const std::string& declarations = "") {
    Shader shader =
        shader_from(kRewriteHead + declarations + "\nvoid main() {" + body + "}", GetParam());
    shader.groups = {10, 7, 1};
    shader.push_constants.resize(24);
    shader.push_constants[0] = 80;
    return shader;
  }

  // `texts` has rewrites between spaces. The result must be valid.
  Shader rewritten(const Shader& shader, const std::string& texts) const {
    std::vector<Rewrite> rewrites;
    for (const std::string& text : split(texts, " ")) rewrites.push_back(Rewrite::parse(text));
    const CaptureFolder folder("capture", capture, shader.spirv);
    Shader result = with_rewrites(shader, rewrites, {&folder});
    EXPECT_EQ(spirv::find_fault(result.spirv).value_or(""), "") << texts;
    return result;
  }

  // Whether the summary of the rewrite, or else the reason of its refusal, has that text.
  testing::AssertionResult says(const Shader& shader, const std::string& rewrite,
                                const std::string& text) const {
    std::string said;
    try {
      said = rewritten(shader, rewrite).rewriting.steps.back().summary;
    } catch (const Error& error) {
      said = error.what();
    }
    return testing::AssertionResult(said.find(text) != std::string::npos) << said;
  }

  static bool admits(const Shader& shader, const Groups& groups) {
    return std::ranges::all_of(shader.rewriting.conditions,
                               [&](const Expression& one) { return one.holds(groups, {}); });
  }

  static size_t count_of(const Shader& shader, const std::string& text) {
    const std::string all = spirv::disassemble(shader.spirv).value();
    return (all.size() - replace_all(all, text, "").size()) / text.size();
  }

  // For SPIR-V that glslang does not write. `pairs` has each old text and its new one.
  static Shader edited(Shader shader, const std::map<std::string, std::string>& pairs) {
    std::string text = spirv::disassemble(shader.spirv).value();
    for (const auto& [from, to] : pairs) {
      const size_t at = text.find(from);
      if (at == std::string::npos) throw Error::bad_input("no {} in {}", from, text);
      text.replace(at, from.size(), to);
    }
    shader.spirv = spirv::assemble(text, shader.interface.version, "test");
    EXPECT_EQ(spirv::find_fault(shader.spirv).value_or(""), "");
    shader.read_interface();
    return shader;
  }

  Capture capture;
};
INSTANTIATE_TEST_SUITE_P(, Rewrites, testing::Values("-O0", "-O"));

constexpr const char* kRegrouped = "runs the same invocations";
constexpr const char* kCoarsened = "does the work of";

TEST_P(Rewrites, RejectWrongValues) {
  const Shader shader = program("y[i] = n;");
  for (const auto& [rewrite, reason] :
       std::map<std::string, std::string>{{"shrink", "there is no rewrite"},
                                          {"pad=2", "takes no value"},
                                          {"coarsen=1", "from 2 to 64"},
                                          {"coarsen=y", "from 2 to 64"},
                                          {"swizzle=257", "from 2 to 256"},
                                          {"split=w", "none of x, y and z"},
                                          {"split=x", "has 80 values, and not 2 to 8"},
                                          {"split", "no id with few values"},
                                          {"regroup=0", "1 to 4096 invocations"},
                                          {"regroup=8,4", "has that size already"},
                                          {"specialize=all", "is none of"},
                                          {"specialize=push:8-3", "from 8 to"},
                                          {"unroll=twice:5", "is not a hint"},
                                          {"unroll=unroll:1", "is not the header of a loop"}})
    EXPECT_TRUE(says(shader, rewrite, reason)) << rewrite;
}

TEST_P(Rewrites, RegroupCoversEveryGridWithLessThanAWorkgroupToSpare) {
  const Shader shader = rewritten(program("y[i] = gl_WorkGroupSize.x;"), "regroup=48,2");
  EXPECT_EQ(workgroup_size_of(shader), (Groups{48, 2, 1}));
  EXPECT_EQ(shader.groups, (Groups{2, 14, 1}));
  ASSERT_EQ(shader.rewriting.constants.size(), 1);
  for (uint32_t count = 0; count < 30; ++count) {
    const Groups groups{count, 3, 2};
    const double excess = shader.rewriting.constants.begin()->second.evaluate(groups, {});
    EXPECT_EQ(shader.rewriting.grid[0].evaluate(groups, {}) * 48 - excess, count * 8);
    EXPECT_TRUE(excess >= 0 && excess < 48 && admits(shader, groups));
    EXPECT_EQ(shader.rewriting.grid[1].evaluate(groups, {}), 6);
    EXPECT_EQ(shader.rewriting.grid[2].evaluate(groups, {}), 2);
  }
  EXPECT_FALSE(admits(shader, {1U << 29, 1, 1}));
  Shader huge = program("y[i] = 1;");
  huge.groups[0] = 1U << 29;
  EXPECT_TRUE(says(huge, "regroup=48,2", "the grid is too large"));
}

TEST_P(Rewrites, RunInOneOrderAndComposeTheirGrids) {
  const Shader shader =
      rewritten(program("y[i] = n;"), "swizzle=4 regroup=32,4 coarsen=3 specialize");
  EXPECT_EQ(shader.rewriting.steps.front().name, "specialize");
  EXPECT_EQ(shader.rewriting.steps.back().name, "swizzle");
  EXPECT_EQ(shader.groups, (Groups{1, 7, 1}));
  EXPECT_EQ(shader.rewriting.grid[0].evaluate({100, 1, 1}, {}), 9);
  EXPECT_EQ(shader.rewriting.constants.size(), 2);
}

TEST_P(Rewrites, RegroupRefusesInvocationsThatWorkTogether) {
  for (const auto& [body, reason] : std::map<std::string, std::string>{
           {"s = i; y[i] = s + x[i];", "shared memory"},
           {"y[i] = 1; barrier(); y[i + 1] += 1;", "a barrier"},
           {"y[i] = subgroupAdd(i);", "a subgroup operation"},
           {"y[i] = mbcntAMD(3ul);", "a subgroup operation"},
           {"y[i] = gl_SubgroupInvocationID;", "a built-in input other than"},
           {"atomicAdd(y[0], 1, gl_ScopeWorkgroup, 0, 0);", "an atomic operation within"},
           {"while (atomicAdd(y[0], 0) == 0) {}", "may wait for another workgroup"},
           {"while (flags[0] == 0) ++y[i];", "may wait for another workgroup"},
           {"flags[i] = atomicAdd(y[0], 1);", kRegrouped},
           {"for (uint k = 0; k < x[0]; ++k) address.far[i] += flags[k];", kRegrouped}})
    EXPECT_TRUE(says(program(body, "shared uint s;"), "regroup=64", reason)) << body;
  EXPECT_TRUE(says(program("near[i] = 1;",
                           "#pragma use_vulkan_memory_model\n"
                           "layout(binding = 4) workgroupcoherent buffer N { uint near[]; };"),
                   "regroup=64", "coherent only within the workgroup"));
}

TEST_P(Rewrites, RegroupKeepsIndicesOfDescriptorsUniform) {
  const Shader by_workgroup = program("planes[gl_WorkGroupID.y].z[i] = 1;");
  EXPECT_TRUE(says(by_workgroup, "regroup=64,2", kRegrouped));
  EXPECT_TRUE(says(by_workgroup, "regroup=8,8", "depends on the id in y"));
  EXPECT_TRUE(says(program("y[i] = table[gl_WorkGroupID.x];"), "regroup=16", "the id in x"));
  EXPECT_TRUE(says(program("planes[nonuniformEXT(i)].z[0] = 1;"), "regroup=16", kRegrouped));
  EXPECT_TRUE(says(program("planes[atomicAdd(y[0], 1)].z[0] = 1;"), "regroup=16", "an atomic"));
  EXPECT_TRUE(says(program("float k; modf(gl_WorkGroupID.x * 0.5, k); planes[int(k)].z[i] = 1;"),
                   "regroup=16", "the id in x"));
  // Invocations that have skipped a turn meet the others with another value of `k`.
  EXPECT_TRUE(says(program("uint k; for (uint t = 0; t < n; ++t) if (t != gl_WorkGroupID.x + 1) {"
                           "  k = t == 0 ? 0 : k + 1; planes[k].z[i] = 1; }"),
                   "regroup=16", "the id in x"));
  EXPECT_TRUE(says(program("if (i >= n) return; for (uint k = 0; k < n; ++k) planes[k].z[i] = 1;"),
                   "regroup=16", kRegrouped));

  const Shader by_row = program("planes[gl_LocalInvocationID.y].z[i] = 1;");
  EXPECT_TRUE(says(by_row, "regroup=32,4", "the id in y"));
  EXPECT_TRUE(says(by_row, "regroup=64,4", kRegrouped));
  capture.device.subgroup_size = 128;
  EXPECT_TRUE(says(by_row, "regroup=64,4", "the id in y"));
}

TEST_P(Rewrites, OnlySwizzleTakesAnIndirectDispatchAndNoneABaseGroup) {
  Shader shader = program("if (i < n) y[i] = 1;");
  capture.indirect = true;
  EXPECT_TRUE(says(shader, "regroup=64", "the dispatch is indirect"));
  EXPECT_TRUE(says(shader, "coarsen=2", "the dispatch is indirect"));
  const Rewriting kept = rewritten(shader, "swizzle=4 specialize").rewriting;
  EXPECT_TRUE(kept.grid.empty() && kept.conditions.empty());
  capture.indirect = false;
  shader.state.flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  EXPECT_TRUE(says(shader, "swizzle=4", "a base group"));
  EXPECT_TRUE(says(shader, "specialize=grid", "it reads no such value"));
}

TEST_P(Rewrites, CoarsenNeedsWholeWorkgroupsAtEachBarrier) {
  const std::string exchange = " s[lane] = i; barrier(); y[i] = s[31 - lane];";
  for (const auto& [start, text] : std::map<std::string, std::string>{
           {"if (i >= n) return;", "reaches each barrier"},
           {"uint k = 0; if (lane > 3) k = x[0]; if (k > 0) return;", "reaches each barrier"},
           {"if (atomicAdd(y[0], 1) > 9) return;", "reaches each barrier"},
           {"if (mbcntAMD(3ul) > 0) return;", "reaches each barrier"},
           {"if (gl_WorkGroupID.x >= x[0]) return;", kCoarsened},
           {"if (lane == 0) y[0] = 1;", kCoarsened}})
    EXPECT_TRUE(says(program(start + exchange, "shared uint s[32];"), "coarsen=2", text)) << start;
}

TEST_P(Rewrites, CoarsenStartsEachWorkgroupAfresh) {
  const auto barriers = [&](const Shader& shader) {
    return count_of(rewritten(shader, "coarsen=3y"), "OpControlBarrier");
  };
  EXPECT_EQ(barriers(program("y[i] = 1;")), 0);
  EXPECT_EQ(barriers(program("if (i < n) y[i] = subgroupAdd(i);")), 1);
  EXPECT_EQ(barriers(program("y[i] = atomicAdd(s[1], 1);", "shared uint s[40];")), 1);
  EXPECT_EQ(barriers(program("y[i] = atomicAdd(s[1], 1);", "shared uint s[40] = {};")), 2);
  // The optimiser would move a Private variable into the function.
  const auto stores = [&](const std::string& initializer) {
    const std::string source = "uint k" + initializer + "; void main() { y[i] = ++k; }";
    return count_of(rewritten(shader_from(kRewriteHead + source), "coarsen=2"), "OpStore");
  };
  EXPECT_EQ(stores(" = {}"), stores("") + 1);
}

TEST_P(Rewrites, SplitCopiesTheCodeForAnIdThatChoosesADescriptor) {
  const auto in_planes = [&](const std::string& body) {
    Shader shader = program(body, "shared uint s;");
    shader.groups = {10, 1, 3};
    return shader;
  };
  const Shader plain = in_planes("planes[nonuniformEXT(gl_WorkGroupID.z)].z[i] = 1;");
  const Shader copied = rewritten(plain, "split");
  EXPECT_EQ(copied.rewriting.steps[0].value, "z");
  EXPECT_EQ(count_of(copied, "OpFunctionCall"), 4);
  EXPECT_TRUE(copied.rewriting.grid.empty() && copied.rewriting.conditions.empty());
  EXPECT_TRUE(
      says(in_planes("y[i] = table[gl_LocalInvocationID.y];"), "split", "4 values of the id in y"));
  EXPECT_TRUE(says(in_planes("planes[n].z[i] = gl_WorkGroupID.z;"), "split", "no id with few"));
  // A whole workgroup runs one copy for z, and not for y.
  const Shader together = in_planes("s = i; barrier(); y[i] = s;");
  EXPECT_TRUE(says(together, "split=z", "3 values of the id in z"));
  EXPECT_TRUE(says(together, "split=y", "may work together"));
}

TEST_P(Rewrites, SpecializeFoldsAShortTableWholeOrNotAtAll) {
  const Shader shader = program("y[i] = table[x[i]];");
  Bytes mask(24);
  std::fill_n(mask.begin() + 16, 8, 0xFF);
  EXPECT_EQ(rewritten(shader, "specialize=push").rewriting.push_mask, mask);
  EXPECT_TRUE(says(shader, "specialize=push:0-19", "it reads no such value"));
}

TEST_P(Rewrites, DropOtherEntryPointsThatShareTheCode) {
  const Shader one = program("y[i] = gl_WorkGroupSize.x * n;");
  const std::string text = spirv::disassemble(one.spirv).value();
  const size_t start = text.find("OpEntryPoint");
  const std::string line = text.substr(start, text.find('\n', start) + 1 - start);
  const Shader two = edited(one, {{line, replace_all(line, "\"main\"", "\"other\"") + line}});
  for (const char* rewrite : {"regroup=64", "coarsen=2", "swizzle=2", "specialize"})
    EXPECT_EQ(count_of(rewritten(two, rewrite), "OpEntryPoint"), 1);
}

TEST_P(Rewrites, SpecializeGuardsOnlyWhatItFolds) {
  const Shader shader =
      program("if (lane < 99 && gl_LocalInvocationID.x < 8) address.far[i] = n + table[1];");
  const Rewriting all = rewritten(shader, "specialize").rewriting;
  Bytes mask(24);
  std::fill_n(mask.begin(), 4, 0xFF);
  EXPECT_EQ(rewritten(shader, "specialize=push:0-21").rewriting.push_mask, Bytes(4, 0xFF));
  std::fill_n(mask.begin() + 20, 4, 0xFF);
  EXPECT_EQ(all.push_mask, mask);
  EXPECT_TRUE(all.conditions.empty());

  const Shader with_grid = rewritten(program("if (i < n) y[i] = 1;"), "specialize");
  EXPECT_TRUE(admits(with_grid, {10, 7, 1}));
  EXPECT_FALSE(admits(with_grid, {11, 7, 1}));
}

TEST_P(Rewrites, SpecializeDropsOnlyTestsThatCannotWrap) {
  for (const auto& [test, is_dropped] :
       std::map<std::string, bool>{{"i < n", true},
                                   {"int(i) >= int(n)", true},
                                   {"i * 2 + 1 < n * 2", true},
                                   {"i + 1 < n", false},
                                   {"i - 1 < n", false},
                                   {"i + 0xFFFFFFF0u > n", false},
                                   {"i << 26 < 0xFFFFFFFFu - n", false},
                                   {"int(i << 25) >= int(n - 80)", false}})
    EXPECT_EQ(
        bool(says(program("if (" + test + ") y[i] = 1;"), "specialize", "drops 1 range test")),
        is_dropped)
        << test;
}

TEST_P(Rewrites, SpecializeTestsEachLengthThatItFolds) {
  capture.set_layouts = {{.bindings = {{.binding = 1, .count = 1}}}};
  capture.views = {{.binding = 1, .region = 0, .range = {0, 400}}};
  const Shader shader = program("y[i] = y.length() + rest.length();",
                                "layout(binding = 1) buffer R { uvec4 head; uint rest[]; };");
  EXPECT_TRUE(says(shader, "specialize", "2 values that the shader tests first"));
  capture.set_layouts[0].bindings[0].flags = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
  EXPECT_TRUE(says(shader, "specialize", "it reads no such value"));
}

TEST_P(Rewrites, SpecializeTestsTheIntegersOfAWholeUniformBlock) {
  capture.set_layouts = {{.bindings = {{.binding = 4, .count = 32}}}};
  capture.views = {
      {.binding = 4, .type = VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK, .data = Bytes(32)}};
  const Shader shader = program("y[i] = u[0].y + uint(uintBitsToFloat(u[0].x)) + u[lane].z;",
                                "layout(binding = 4) uniform U { uvec4 u[2]; };");
  EXPECT_TRUE(says(shader, "specialize", "1 value that the shader tests first"));
  capture.views[0].data.resize(16);
  EXPECT_TRUE(says(shader, "specialize", "it reads no such value"));
}

TEST_P(Rewrites, PadTakesArraysThatAreAccessedByElements) {
  const auto padded_bytes = [&](const std::string& body, const std::string& declaration) {
    return rewritten(program(body, declaration), "pad").interface.shared_bytes;
  };
  EXPECT_EQ(padded_bytes("s[lane][0] = i; y[i] = s[0][lane];", "shared uint s[32][32];"),
            4 * 32 * 33);
  EXPECT_EQ(padded_bytes("y[i] = atomicAdd(s[int(lane) * 2], 1);", "shared uint s[65] = {};"),
            4 * 67);
  EXPECT_EQ(padded_bytes("s[lane].y = i; y[i] = s[1].x;", "shared uvec4 s[32];"), 16 * 35);
  for (const auto& [declaration, body] : std::map<std::string, std::string>{
           {"shared uint s[32][32];", "s[lane] = s[i]; y[i] = s[0][i];"},
           {"shared uint s[32][33];", "s[lane][0] = i; y[i] = s[0][i];"},
           {"shared uint s[32];", "s[lane] = i; y[i] = s[i];"}})
    EXPECT_TRUE(says(program(body, declaration), "pad", "it has no shared array")) << declaration;
}

TEST_P(Rewrites, UnrollGivesTheFirstOfContradictingHints) {
  const Shader shader = program("for (uint k = 0; k < n; ++k) y[k] = i;");
  const Analysis analysis(shader);
  const auto header =
      std::ranges::find(analysis.flow.blocks(), uint32_t{spv::OpLoopMerge},
                        [&](const spirv::Block& block) { return analysis.at(block.tail).op(); });
  const Shader hinted = rewritten(shader, strf("unroll=keep-loop:{0},unroll:{0}", header->id));
  EXPECT_EQ(count_of(hinted, " DontUnroll"), 1);
  EXPECT_EQ(count_of(hinted, " Unroll"), 0);
}

// Other front ends than glslang take the pointer to a row first, and may name it.
TEST(RewritesOfAssembly, PadKeepsNamedRowsAndStructsOfBuiltInsAreRefused) {
  Shader shader{"test", spirv::assemble(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %ids
    OpExecutionMode %main LocalSize 8 1 1
    OpName %row "row"
    OpDecorate %Ids Block
    OpMemberDecorate %Ids 0 BuiltIn GlobalInvocationId
    %void = OpTypeVoid
    %Main = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %uvec3 = OpTypeVector %uint 3
    %Ids = OpTypeStruct %uvec3
    %zero = OpConstant %uint 0
    %eight = OpConstant %uint 8
    %Row = OpTypeArray %uint %eight
    %Tile = OpTypeArray %Row %eight
    %ToIds = OpTypePointer Input %Ids
    %ToId = OpTypePointer Input %uint
    %ToTile = OpTypePointer Workgroup %Tile
    %ToRow = OpTypePointer Workgroup %Row
    %ToElement = OpTypePointer Workgroup %uint
    %ids = OpVariable %ToIds Input
    %tile = OpVariable %ToTile Workgroup
    %main = OpFunction %void None %Main
    %start = OpLabel
    %to_x = OpAccessChain %ToId %ids %zero %zero
    %x = OpLoad %uint %to_x
    %row = OpAccessChain %ToRow %tile %x
    %element = OpAccessChain %ToElement %row %zero
    OpStore %element %x
    OpReturn
    OpFunctionEnd)",
                                        0x10000, "test")};
  shader.read_interface();
  const Shader padded = with_rewrites(shader, {{"pad"}}, {});
  EXPECT_EQ(spirv::find_fault(padded.spirv).value_or(""), "");
  EXPECT_EQ(padded.interface.shared_bytes, 4 * 8 * 9);
  EXPECT_THROW(with_rewrites(shader, {{"swizzle", "2"}}, {}), Error);
}

}  // namespace
}  // namespace vkr
