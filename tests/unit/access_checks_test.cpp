#include "replay/instrument/access_checks.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "replay/instrument/address_alignment.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

size_t checks_of_index(const std::string& index) {
  const Shader shader =
      shader_from("shared float table[16]; uint i = gl_LocalInvocationIndex; void main() { table[" +
                  index + "] = 1; }");
  const Analysis analysis(shader);
  const Capture capture;
  AccessChecks checks(analysis, capture, false);
  checks.instrument("", true);
  return checks.checks();
}

TEST(AccessChecks, LeaveOutOnlyAnIndexThatCannotPassItsArray) {
  for (const char* index : {"15", "i & 15", "i % 8 * 2 + 1"})
    EXPECT_EQ(checks_of_index(index), 0U) << index;
  for (const char* index : {"i", "i & 16", "(i & 15) + 1", "(i & 15) - 1", "i >> 1"})
    EXPECT_EQ(checks_of_index(index), 1U) << index;
}

// Lavapipe drops a store outside its buffer, so no run there can show this. A GPU may fault.
TEST(AccessChecks, ConfineAStoreWhoseValueIsReplacedByZero) {
  const Shader shader = shader_from(R"(layout(binding = 0) writeonly buffer Y { float y[]; };
      void main() { y[gl_GlobalInvocationID.x * 1000000] = 1; })");
  const Analysis analysis(shader);
  const Capture capture;
  AccessChecks checks(analysis, capture, true);
  checks.add_light_checks();
  const Shader confined = checks.instrumenter().finish_shader("").shader;
  const Analysis result(confined);
  size_t stores = 0;
  for (const AccessPath& path : find_accesses(result)) {
    if (path.buffer == nullptr || path.buffer->binding != 0) continue;
    ++stores;
    EXPECT_EQ(result.module.definition(path.steps.back().index).op(), spv::OpSelect);
    EXPECT_EQ(result.module.definition(result.at(path.place)[2]).op(), spv::OpConstantNull);
  }
  EXPECT_EQ(stores, 1U);
}

// Whether the load of `member` in a decode function needs no check of its alignment.
bool is_known_aligned(int declared, const std::string& members, const std::string& member,
                      bool is_decode_function = true) {
  Shader shader = shader_from(strf(R"(#extension GL_EXT_buffer_reference : require
      layout(buffer_reference, buffer_reference_align = {}) buffer Block {{ {} }};
      layout(push_constant) uniform Push {{ Block first; }};
      float decode(const in Block block) {{ return block.{}; }}
      void main() {{ decode(first); }})",
                                   declared, members, member));
  // This glslc has no tensor loads, so one takes the place of the call.
  for (size_t at = spirv::kHeaderWords; at < shader.spirv.size(); at += shader.spirv[at] >> 16)
    if (is_decode_function && (shader.spirv[at] & spv::OpCodeMask) == spv::OpFunctionCall) {
      shader.spirv[at] = 5 << 16 | spirv::kCooperativeMatrixLoadTensor;
      std::swap(shader.spirv[at + 3], shader.spirv[at + 4]);
    }
  const Analysis analysis(shader);
  const std::vector<AccessPath> paths = find_accesses(analysis);
  const auto load = std::ranges::find_if(
      paths, [&](const AccessPath& path) { return required_alignment(analysis, path) > 1; });
  return is_aligned_by_layout(analysis, paths.at(load - paths.begin()),
                              required_alignment(analysis, *load));
}

TEST(AccessChecks, KnowTheAlignmentOfADecodedBlockOnlyIfItsSizeKeepsIt) {
  EXPECT_TRUE(is_known_aligned(4, "float d; float q[4];", "d"));
  EXPECT_TRUE(is_known_aligned(16, "float d; float q[3];", "d"));
  EXPECT_FALSE(is_known_aligned(16, "float d; float q[4];", "d"));
  EXPECT_FALSE(is_known_aligned(32, "float d; float q[7];", "d"));
  EXPECT_FALSE(is_known_aligned(4, "float d; float q[4];", "d", false));
}

}  // namespace
}  // namespace vkr
