#include "common/spirv/descriptor_indices.h"

#include <gtest/gtest.h>

#include "common/format/descriptor_list.h"
#include "replay/process/proton.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr const char* kHeapAndTable = R"(
  #extension GL_EXT_nonuniform_qualifier : require
  layout(local_size_x = 4) in;
  layout(binding = 0) buffer Heap { float v; } heap[];
  struct Entry { uint index; uint other; };
  layout(binding = 1) readonly buffer Table { Entry entries[]; };
  layout(binding = 2) buffer Unknown { uint unknown; };
  layout(push_constant) uniform Push { uint a; uvec2 b; };
  void change(inout uint k) { k += unknown; }
)";
constexpr const char* kAnyElement = "0.0:0-4294967295";

class DescriptorIndices : public testing::TestWithParam<const char*> {
 protected:
  static spirv::Indices indices_in(const std::string& body) {
    const Shader shader =
        shader_from(std::string(kHeapAndTable) + "void main() {" + body + "}", GetParam());
    const Words pushed{1000, 0, 20, 30};
    const Words table{7, 111, 500, 222, 9, 333};
    const auto contents = [&](uint32_t, uint32_t binding, uint32_t) {
      return binding == 1 ? bytes_of(table) : ByteView();
    };
    return spirv::find_descriptor_indices(
               spirv::Module(shader.spirv, "test"), {}, shader.interface,
               {bytes_of(pushed), std::array<uint64_t, 3>{3, 1, 1}, contents})
        .at(shader.interface.find(0, 0)->variables[0]);
  }

  static std::string elements_of(const std::string& index, const std::string& before = "") {
    return descriptor_list_text(
        {{{0, 0}, indices_in(before + "heap[" + index + "].v = 1;").possible}});
  }
};

TEST_P(DescriptorIndices, ComeFromPushConstantsAndIds) {
  EXPECT_EQ(elements_of("a + 2"), "0.0:1002");
  EXPECT_EQ(elements_of("k - 1", "uint k = b.y * 2;"), "0.0:59");
  EXPECT_EQ(elements_of("(a >> 4) & 15"), "0.0:14");
  EXPECT_EQ(elements_of("int(a) + -1"), "0.0:999");
  EXPECT_EQ(elements_of("a + gl_WorkGroupID.x"), "0.0:1000-1002");
  EXPECT_EQ(elements_of("gl_GlobalInvocationID.x"), "0.0:0-11");
  EXPECT_EQ(elements_of("unknown > 0 ? a : b.x"), "0.0:20,0.0:1000");
}

TEST_P(DescriptorIndices, ComeFromOneMemberOfATable) {
  EXPECT_EQ(elements_of("entries[1].index"), "0.0:500");
  EXPECT_EQ(elements_of("entries[gl_WorkGroupID.x].index + 1"), "0.0:8,0.0:10,0.0:501");
  EXPECT_EQ(elements_of("entries[unknown].index"), "0.0:0,0.0:7,0.0:9,0.0:500");
}

TEST_P(DescriptorIndices, AreNotGuessed) {
  EXPECT_EQ(elements_of("a + unknown"), kAnyElement);
  EXPECT_EQ(elements_of("gl_WorkGroupID.x - 1"), kAnyElement);
  EXPECT_EQ(elements_of("k", "uint k = a; change(k);"), kAnyElement);
  EXPECT_EQ(elements_of("k.y", "uvec2 k = b; k.y = unknown;"), kAnyElement);
  EXPECT_EQ(elements_of("k", "uint k = a; while (k < unknown) k += 2;"), kAnyElement);
  EXPECT_EQ(elements_of("unknown & 7"), "0.0:0-7");
}

TEST_P(DescriptorIndices, KeepWhatIsKnownBesideWhatIsNot) {
  const spirv::Indices indices = indices_in("heap[b.x].v = heap[a + unknown].v;");
  EXPECT_EQ(indices.known, RangeSet({20, 21}));
  EXPECT_EQ(indices.base, 1000U);
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutOptimisation, DescriptorIndices,
                         testing::Values("-O0", "-O"));

TEST(DescriptorLists, AreParsedOrRefused) {
  EXPECT_EQ(descriptor_list_text(parse_descriptor_list("1.2:7-9,0.0:5, 1.2:10")), "0.0:5,1.2:7-10");
  for (const char* bad : {"5", "0.0", "0.0:", "0:0.1", "0.0:9-7", "0.0:x", "0.0:99999999999"})
    EXPECT_THROW(parse_descriptor_list(bad), Error) << bad;
}

TEST(ProtonVariables, KeepTheValuesOfTheUser) {
  const os::Environment set = process::proton_environment(
      {{"VKD3D_CONFIG", "dxr"},
       {"VKD3D_DISABLE_EXTENSIONS", "VK_EXT_descriptor_buffer;VK_KHR_ray_query"},
       {"DXVK_CONFIG", "[game.exe]; dxvk.enableDescriptorBuffer = True"}});
  EXPECT_EQ(set.at("VKD3D_CONFIG"), "dxr,pipeline_library_ignore_spirv");
  EXPECT_EQ(set.at("VKD3D_DISABLE_EXTENSIONS"), "VK_EXT_descriptor_buffer;VK_KHR_ray_query");
  EXPECT_TRUE(
      set.at("DXVK_CONFIG").ends_with("False; [game.exe]; dxvk.enableDescriptorBuffer = True"));
}

}  // namespace
}  // namespace vkr
