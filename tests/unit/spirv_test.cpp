#include <gtest/gtest.h>

#include <random>

#include "replay/instrument/shadow_stores.h"
#include "replay/spirv/tools.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr const char* kBusy = R"(
  layout(local_size_x_id = 0, local_size_y = 2) in;
  layout(constant_id = 1) const uint TILE = 4;
  layout(binding = 0) buffer A { vec4 a[]; };
  layout(binding = 1) buffer B { float b[]; };
  layout(binding = 1) buffer Alias { uint alias[]; };
  layout(binding = 2) buffer Count { uint count; };
  layout(binding = 3) buffer Idle { float idle[]; };
  layout(set = 1, binding = 0) uniform U { uint n; } u[3];
  layout(push_constant) uniform Push { uint first; layout(offset = 16) vec2 pair[2]; } push;
  shared float tile[TILE * 2 + 1];
  void store(uint at) { b[at] = tile[at]; }
  void main() {
    tile[u[1].n] = a[push.first].x + push.pair[1].y + alias[0];
    store(atomicAdd(count, 1));
  })";

TEST(Interfaces, TellAccessFromTheCodeAlone) {
  for (const char* flag : {"-O0", "-O", "-g"}) {
    const spirv::Interface interface = shader_from(kBusy, flag).interface;
    const auto access = [&](uint32_t binding) {
      const spirv::Resource* found = interface.find(0, binding);
      const spirv::Access has = found != nullptr ? found->access : spirv::Access();
      return std::string(has.read ? "r" : "") + (has.written ? "w" : "") + (has.atomic ? "a" : "");
    };
    EXPECT_EQ(access(0) + " " + access(1) + " " + access(2) + " " + access(3), "r rw rwa ") << flag;
    EXPECT_EQ(interface.find(0, 1)->element, Scalar::kF32);
    EXPECT_EQ(interface.find(1, 0)->kind, spirv::Resource::kUniformBuffer);
    EXPECT_EQ(interface.find(1, 0)->count, 3U);
  }
}

TEST(Interfaces, FollowSpecializationConstants) {
  Shader shader = shader_from(kBusy);
  shader.state.specialization = {{0, {32, 0, 0, 0}}, {1, {10, 0, 0, 0}}};
  shader.read_interface();
  EXPECT_EQ(shader.interface.workgroup_size, (std::array<uint64_t, 3>{32, 2, 1}));
  EXPECT_EQ(shader.interface.shared_bytes, 84U);
}

TEST(Interfaces, FlattenPushConstants) {
  const spirv::Interface interface = shader_from(kBusy).interface;
  EXPECT_EQ(interface.push_bytes, 32U);
  EXPECT_EQ(interface.push_constants.back().name, "pair[1].y");
  EXPECT_EQ(interface.push_constants.back().offset, 28U);
}

TEST(Interfaces, NoticeDeviceAddressesOnlyWhereTheyAreFollowed) {
  const std::string head = R"(
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_buffer_reference_uvec2 : require
    #extension GL_ARB_gpu_shader_int64 : require
    layout(buffer_reference) buffer Far { float value; };
    layout(push_constant) uniform Push { Far far; uvec2 bits; };
    layout(binding = 0) buffer Y { float y; };)";
  const auto follows = [&](const char* body) {
    return shader_from(head + "void main() {" + body + "}").interface.follows_device_addresses;
  };
  EXPECT_TRUE(follows("y = far.value;"));
  EXPECT_TRUE(follows("Far(bits).value = 1;"));
  EXPECT_FALSE(follows("y = bits.x;"));
  EXPECT_TRUE(follows("y = Far(uint64_t(bits.x) + 4).value;"));
  EXPECT_TRUE(follows("y = Far(uint64_t(far) + bits.x).value;"));
  // This stands for the pointer that a decode function is given.
  EXPECT_FALSE(follows("Far given; y = Far(uint64_t(given) + bits.x).value;"));
}

TEST(Interfaces, AreReadOrRefusedCleanlyWhateverTheDamage) {
  const Shader good = shader_from(kBusy);
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 5000; ++round) {
    Shader shader = good;
    for (int n = 0; n < 3; ++n) {
      uint32_t& word = shader.spirv[random() % shader.spirv.size()];
      word = random() % 4 == 0 ? word ^ 1U << random() % 32 : (word & 0xFFFF0000) | random() % 90;
    }
    try {
      shader.read_interface();
      add_shadow_stores(shader, 8, Shadowed::kStores, needs_shadow);
      ++read;
    } catch (const Error& error) {
      ASSERT_EQ(error.status(), kBadInput);
    }
  }
  EXPECT_GT(read, 1000);
}

TEST(ShadowStores, GiveValidModulesWithWriteOnlyTwins) {
  for (const char* flag : {"-O0", "-O", "-g"}) {
    const Shader shadowed =
        add_shadow_stores(shader_from(kBusy, flag), 8, Shadowed::kStores, needs_shadow);
    EXPECT_EQ(spirv::find_fault(shadowed.spirv), std::nullopt);
    EXPECT_EQ(shadowed.interface.find(0, 8), nullptr);
    for (const uint32_t binding : {9, 10}) {
      const spirv::Access access = shadowed.interface.find(0, binding)->access;
      EXPECT_TRUE(access.written && !access.read);
    }
  }
}

}  // namespace
}  // namespace vkr
