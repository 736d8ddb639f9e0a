#include "common/spirv/address_search.h"

#include <gtest/gtest.h>

#include "tests/unit/glsl.h"

namespace vkr {
namespace {

// One buffer at a small address, as NVIDIA's driver gives them. Its bytes are also bound to binding
// 0. Results name each address by its offset: "p8" in the push constants, "s0" in a specialization
// constant, and "m8" in memory. A doubtful one ends in "?", or in "!" if it is taken for data.
class AddressSearchTest : public testing::TestWithParam<const char*> {
 protected:
  static constexpr uint64_t kBase = 0x3db50400;

  static void put(Bytes& bytes, const std::map<uint64_t, uint64_t>& targets) {
    for (const auto& [at, target] : targets) {
      const uint64_t address = kBase + target;
      std::memcpy(&bytes[at], &address, 8);
    }
  }

  std::string found_by(const std::string& source, const std::map<uint64_t, uint64_t>& pushed,
                       const std::map<uint64_t, uint64_t>& stored = {}) const {
    const Shader shader = shader_from(R"(
        #extension GL_EXT_buffer_reference2 : require
        #extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        #define i gl_GlobalInvocationID.x
        #define u64 uint64_t
        #define PUSH layout(push_constant) uniform P
        #define REF layout(buffer_reference, buffer_reference_align = 8) buffer
        #define BOUND layout(binding = 0) buffer B
        REF F { float v[]; };
        layout(binding = 1) buffer Y { uint y[]; };
        )" + source,
                                      GetParam());
    Bytes push(64);
    Bytes constant(8);
    Bytes memory(512);
    put(push, pushed);
    put(constant, {{0, 0}});
    put(memory, stored);
    const spirv::Specialization constants{{0, constant}, {1, constant}};
    const spirv::Module module(shader.spirv, "test");
    const spirv::AddressLayout layout = spirv::find_address_layout(module, {module, constants});
    AddressMap map;
    map.add(0, kBase, memory.size());
    const spirv::MemorySpan all{0, {0, memory.size()}};
    spirv::AddressSearch search(
        layout, map,
        {[&](size_t) { return all; },
         [&](size_t, uint64_t) { return std::pair(uint64_t{0}, ByteView(memory)); }});
    search.add_constants(push, constants);
    search.add({spirv::AddressRoot::kBinding, 0, 0}, all);
    std::vector<std::string> names;
    for (const spirv::FoundAddress& found : search.finish()) {
      const size_t number = found.memory - spirv::AddressSearch::kFirstConstants;
      names.push_back((found.memory == 0 ? strf("m{}", found.offset)
                       : number == 0     ? strf("p{}", found.offset)
                                         : strf("s{}", number - 1)) +
                      (!found.is_address   ? "!"
                       : found.is_doubtful ? "?"
                                           : ""));
    }
    std::ranges::sort(names);
    return join(names, " ");
  }

  const std::map<uint64_t, uint64_t> three_{{0, 0}, {8, 0}, {16, 0}};
};

TEST_P(AddressSearchTest, LeavesAFloatAndTheZeroAfterIt) {
  EXPECT_EQ(
      found_by("PUSH { float scale; uint zero; F p; }; void main() { p.v[i + zero] *= scale; }",
               {{0, 0xF3}, {8, 0}}),
      "p8");
}

TEST_P(AddressSearchTest, TellsIntegersThatBecomePointersFromOthers) {
  EXPECT_EQ(
      found_by("PUSH { u64 seed; u64 a; uint offset; }; u64 at(u64 b, uint n) { return b + n; }"
               "void main() { if (a != 0) F(at(a, offset) + 4 * (seed % 7)).v[i] = float(seed); }",
               three_),
      "p8");
  EXPECT_EQ(found_by("PUSH { uvec4 both; uint lo; uint hi; }; void main() { y[i] = both.x;"
                     "F(both.zw).v[i] = F(u64(hi) << 32 | lo).v[i]; }",
                     three_),
            "p16 p8");
  EXPECT_EQ(
      found_by("struct S { u64 key; u64 a; }; PUSH { S s; u64 other; }; shared S copy;"
               "void main() { copy = s; barrier(); F(copy.a).v[i] = float(copy.key + other); }",
               three_),
      "p8");
}

TEST_P(AddressSearchTest, TakesTheEndOfARangeForAnAddress) {
  EXPECT_EQ(found_by("PUSH { u64 begin; u64 end; u64 key; }; void main() {"
                     "for (u64 p = begin; p < end; p += 4) F(p).v[0] = float(key); }",
                     three_),
            "p0 p8");
}

TEST_P(AddressSearchTest, TakesAHashAndALengthForNoAddress) {
  EXPECT_EQ(found_by("PUSH { u64 begin; u64 end; u64 seed; }; void main() {"
                     "u64 hash = (seed + i) * 0x9E3779B97F4A7C15ul;"
                     "if (i < uint(end - begin) / 4) F(begin + (hash >> 58 << 2)).v[0] = 1; }",
                     three_),
            "p0 p8");
}

TEST_P(AddressSearchTest, TellsSpecializationConstantsApart) {
  EXPECT_EQ(
      found_by(
          "layout(constant_id = 0) const u64 seed = 0; layout(constant_id = 1) const u64 a = 0;"
          "void main() { F(a + 16ul).v[i] = float(seed); }",
          {}),
      "s1");
}

TEST_P(AddressSearchTest, FollowsAListAndLeavesItsPayloadAndOtherMemory) {
  EXPECT_EQ(
      found_by("layout(buffer_reference) buffer Node; REF Node { u64 payload; Node next; };"
               "PUSH { Node head; }; void main() {"
               "for (Node n = head; u64(n) != 0; n = n.next) y[i] += uint(n.payload); }",
               {{0, 64}}, {{64, 0}, {72, 16}, {16, 200}, {24, 128}, {128, 8}, {208, 0}, {8, 0}}),
      "m24 m72 p0");
}

TEST_P(AddressSearchTest, TellsTheMembersOfAnArraysElementsApart) {
  const std::map<uint64_t, uint64_t> four{{0, 256}, {8, 256}, {16, 256}, {24, 256}};
  EXPECT_EQ(found_by("struct S { u64 key; u64 a; }; BOUND { S s[]; };"
                     "void main() { S one = s[i]; F(one.a).v[0] = float(one.key); }",
                     {}, four),
            "m24 m8");
  EXPECT_EQ(
      found_by(
          "BOUND { u64 w[]; }; void main() { uint k = 2 * i; F(w[k]).v[0] = float(w[k + 1]); }", {},
          four),
      "m0 m16");
  EXPECT_EQ(found_by("REF S { u64 key; F f; }; PUSH { u64 base; };"
                     "void main() { S s = S(base + 16 * i); s.f.v[0] = float(s.key); }",
                     {{0, 0}}, four),
            "m24 m8 p0");
}

TEST_P(AddressSearchTest, FollowsAnAddressThroughABuffer) {
  EXPECT_EQ(
      found_by(
          "PUSH { u64 key; u64 a; }; BOUND { u64 kept; u64 other; };"
          "void main() { if (i == 0) { kept = a; other = key; } barrier(); F(kept).v[i] = 1; }",
          three_),
      "p8");
}

TEST_P(AddressSearchTest, DoubtsBytesThatMayBeBoth) {
  const std::string sum = "PUSH { u64 a; u64 b; }; void main() { F(a + b).v[i] = 1; }";
  EXPECT_EQ(found_by(sum, {{8, 0}}), "p8");
  EXPECT_EQ(found_by(sum, three_), "p0? p8?");
  EXPECT_EQ(found_by("PUSH { u64 either; uint tag; }; void main() {"
                     "if (tag == 0) F(either).v[i] = 1; else y[i] = uint(either); }",
                     {{0, 0}}),
            "p0?");
  EXPECT_EQ(found_by("REF T { F rows[]; }; PUSH { T table; }; void main() { y[i] = "
                     "uint(table.rows[i].v[i]); }",
                     {{0, 0}}, {{0, 64}, {8, 64}, {80, 64}}),
            "m0 m8 m80! p0");
}

INSTANTIATE_TEST_SUITE_P(Compiled, AddressSearchTest, testing::Values("-O0", "-O"));

}  // namespace
}  // namespace vkr
