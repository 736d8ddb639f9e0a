#include <gtest/gtest.h>

#include "replay/check/sanitize/undefined/check.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

// Each test runs with and without optimisation, which turns variables into OpPhi and OpUndef.
class UndefinedOrigins : public testing::TestWithParam<const char*> {
 protected:
  static size_t count_in(const std::string& body) {
    const Shader shader = shader_from(R"(
      layout(binding = 0) buffer Data { uint x[]; };
      layout(constant_id = 0) const uint WIDTH = 32;
      shared uint tile[64];
      uint i = gl_GlobalInvocationID.x;
      uint twice(uint n) { return 2 * n + i; }
      void main() {)" + body + "}",
                                      GetParam());
    return count_undefined_origins(Analysis(shader));
  }
};

TEST_P(UndefinedOrigins, AreAbsentWhereTheCodeProvesIt) {
  EXPECT_EQ(count_in(R"(
    uint a;
    if (i > 3) a = 1; else a = twice(i);
    x[i] = (a << 31) + (a >> (i & 31)) + (a >> (i % 4 * 8)) + a / WIDTH + a % 3;
    x[0] = bitfieldExtract(a, 8, 24) + (WIDTH < 32 ? 1u << WIDTH : 0);)"),
            0);
}

TEST_P(UndefinedOrigins, AreAbsentWhereNothingUsesTheValue) {
  EXPECT_EQ(
      count_in("uvec2 v = uvec2(i, 1u << i); tile[i] = tile[0] / i; x[i] = uvec2(i, 5 / i).x;"), 0);
}

TEST_P(UndefinedOrigins, AreFoundForEachKind) {
  for (const char* body :
       {"x[i] = 1u << (i & 32);", "x[i] = 1u << WIDTH;", "x[twice(7 % i)] = 0;", "x[i] = tile[i];",
        "x[i] = uint(float(i) - 1);", "uint a; if (i > 3) a = x[0]; x[i] = a;"})
    EXPECT_EQ(count_in(body), 1) << body;
}

INSTANTIATE_TEST_SUITE_P(, UndefinedOrigins, testing::Values("-O0", "-O"));

}  // namespace
}  // namespace vkr
