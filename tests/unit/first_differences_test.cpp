#include "replay/instrument/first_differences.h"

#include <gtest/gtest.h>

#include "tests/unit/glsl.h"

namespace vkr {
namespace {

// Returns the source lines of the blocks at which two bodies of main() start to differ. The first
// line of a body is line 1.
std::set<uint32_t> lines_that_differ(const std::string& captured, const std::string& variant) {
  const std::string head = R"(
      layout(constant_id = 0) const bool kOff = false;
      layout(binding = 0) buffer B { uint n; float y[]; };
      void main() {
      #line 1
      )";
  const Shader first = shader_from(head + captured + "}");
  const Shader second = shader_from(head + variant + "}", "-g");
  const Analysis analysis(second);
  std::set<uint32_t> lines;
  for (const size_t block : find_first_differences(Analysis(first), analysis))
    lines.insert(analysis.flow.line_at(analysis.flow.blocks()[block].tail).line);
  return lines;
}

TEST(FirstDifferences, IgnoreDebugInformationSwappedOperandsAndDisabledCode) {
  EXPECT_TRUE(lines_that_differ("uint k = n; y[k * 3 + 1] = 1; if (kOff) y[0] = 2;",
                                "uint k = n; y[1 + 3 * k] = 1; if (kOff) y[0] = 3;")
                  .empty());
}

TEST(FirstDifferences, StopAtTheFirstBlockThatDiffersOnEachPath) {
  const char* const captured = "if (n > 1)\n y[0] = 1;\n else\n y[1] = 2;\n y[2] = 3;";
  EXPECT_EQ(lines_that_differ(captured, "if (n > 1)\n y[0] = 5;\n else\n y[1] = 2;\n y[2] = 3;"),
            std::set<uint32_t>{2});
  EXPECT_EQ(lines_that_differ(captured, "if (n > 1)\n y[0] = 5;\n else\n y[1] = 2;\n y[2] = 4;"),
            (std::set<uint32_t>{2, 5}));
  EXPECT_EQ(lines_that_differ(captured, "if (n > 2)\n y[0] = 5;\n else\n y[1] = 2;\n y[2] = 3;"),
            std::set<uint32_t>{1});
}

}  // namespace
}  // namespace vkr
