#include "replay/gpu/matrix_fit.h"

#include <gtest/gtest.h>

#include "replay/instrument/reconvergence.h"
#include "replay/spirv/builder.h"
#include "replay/spirv/shader_editor.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

constexpr uint32_t kFloat32Component = 1;

// Its two rows for 128 invocations each allow some matrices that the other does not.
gpu::PhysicalDevice device_with_flexible_matrices() {
  gpu::PhysicalDevice device;
  device.subgroups.subgroupSize = 32;
  device.properties.limits.maxComputeSharedMemorySize = 49152;
  device.matrix_limits.cooperativeMatrixWorkgroupScopeMaxWorkgroupSize = 256;
  device.matrix_limits.cooperativeMatrixFlexibleDimensionsMaxDimension = 512;
  device.matrix_limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory = 8192;
  for (const auto& [invocations, m, n, k] :
       {std::array{128U, 32U, 16U, 16U}, {128U, 16U, 64U, 32U}, {256U, 32U, 32U, 16U}}) {
    auto& row = device.flexible_matrices.emplace_back();
    row.MGranularity = m;
    row.NGranularity = n;
    row.KGranularity = k;
    row.AType = row.BType = row.CType = row.ResultType = kFloat32Component;
    row.scope = spv::ScopeWorkgroup;
    row.workgroupInvocations = invocations;
  }
  return device;
}

// The shader multiplies matrices of M x K and K x BN/4, and loads the first through a tensor
// layout. This glslc has no cooperative matrices, so they are added to its SPIR-V.
Shader matrix_product(uint32_t invocations, uint32_t m, uint32_t bn, uint32_t k,
                      uint32_t shared_words) {
  Shader shader = shader_from(strf(R"(layout(local_size_x = {}) in;
      layout(constant_id = 0) const uint BN = 128;
      shared uint table[{}];
      void main() {{ table[0] = BN / 4; }})",
                                   invocations, shared_words));
  const Words plain = shader.spirv;
  const spirv::Module module(plain, "test");
  uint32_t quarter = 0;
  for (const spirv::Instruction& one : module.instructions())
    if (one.op() == spv::OpSpecConstantOp) quarter = one[2];
  spirv::Builder out(module);
  const auto matrix = [&](uint32_t rows, uint32_t columns, uint32_t use) {
    return out.type(spirv::kTypeCooperativeMatrix,
                    {out.type(spv::OpTypeFloat, {32}), out.constant(spv::ScopeWorkgroup), rows,
                     columns, out.constant(use)});
  };
  const uint32_t a = matrix(out.constant(m), out.constant(k), spirv::MatrixType::kA);
  const uint32_t b = matrix(out.constant(k), quarter, spirv::MatrixType::kB);
  const uint32_t c = matrix(out.constant(m), quarter, spirv::MatrixType::kAccumulator);
  out.function(c, {b, c}, [&](const Words& given) {
    return out.value(spirv::kCooperativeMatrixMulAdd, c,
                     {out.value(spirv::kCooperativeMatrixLoadTensor, a, {}), given[0], given[1]});
  });
  shader.spirv = out.finish();
  shader.state.specialization[0] = {static_cast<uint8_t>(bn), static_cast<uint8_t>(bn >> 8), 0, 0};
  shader.read_interface();
  return shader;
}

std::string misfits_of(uint32_t invocations, uint32_t m, uint32_t bn, uint32_t k,
                       uint32_t shared_words = 1) {
  const Shader shader = matrix_product(invocations, m, bn, k, shared_words);
  const auto found = gpu::find_matrix_misfits(shader, device_with_flexible_matrices(), true);
  return join({found.begin(), found.end()}, "; ");
}

bool says(const std::string& text, const char* part) { return text.find(part) != text.npos; }

TEST(MatrixFit, FollowsTheGranularityOfTheWorkgroupSize) {
  EXPECT_EQ(misfits_of(128, 64, 64, 32), "");
  EXPECT_EQ(misfits_of(256, 64, 128, 32), "");
  EXPECT_PRED2(says, misfits_of(256, 64, 64, 32), "of 64x16 f32 in a workgroup of 256");
  EXPECT_PRED2(says, misfits_of(128, 64, 2, 32), "of 64x0 f32");
  EXPECT_PRED2(says, misfits_of(64, 64, 128, 32), "in a workgroup of 64");
}

TEST(MatrixFit, NeedsOneGranularityForAllOperandsOfAProduct) {
  EXPECT_PRED2(says, misfits_of(128, 16, 64, 32), "a product of 16x32 f32 and 32x16 f32 matrices");
  EXPECT_EQ(misfits_of(128, 16, 256, 32), "");
}

TEST(MatrixFit, KeepsToTheLimitsOfTheDevice) {
  EXPECT_PRED2(says, misfits_of(128, 1024, 64, 32), "limit is 512 rows or columns");
  EXPECT_PRED2(says, misfits_of(512, 64, 128, 32), "across 512 invocations");
  EXPECT_PRED2(says, misfits_of(96, 64, 128, 32), "across 96 invocations");
  EXPECT_EQ(misfits_of(128, 64, 64, 32, 10240), "");
  EXPECT_PRED2(says, misfits_of(128, 64, 64, 32, 10241), "40964 bytes of shared memory");
}

TEST(Reconvergence, PutsASubgroupBarrierBeforeEachMatrixOperation) {
  const Shader shader = matrix_product(128, 64, 64, 32, 1);
  // The entry point must call the function with the product.
  const Analysis before(shader);
  ShaderEditor out(before);
  uint32_t product = 0;
  for (const spirv::Instruction& one : before.module.instructions())
    if (one.op() == spv::OpFunction && one[2] != before.entry_function()) product = one[2];
  const spirv::Instruction type = before.module.definition(before.module.definition(product)[4]);
  out.wrap_entry(out.procedure({}, [&](const Words&) {
    out.value(spv::OpFunctionCall, type[2],
              {product, out.null_constant(type[3]), out.null_constant(type[4])});
  }));
  Shader called = shader;
  called.spirv = out.finish_module();
  const Shader guarded = with_reconvergence(called);
  const Analysis after(guarded);
  size_t operations = 0;
  for (const size_t place : after.places()) {
    if (!after.at(place).is_matrix_operation()) continue;
    ++operations;
    ASSERT_EQ(after.at(place - 1).op(), spv::OpControlBarrier);
    EXPECT_EQ(after.types.value(after.at(place - 1)[1]), spv::ScopeSubgroup);
  }
  EXPECT_EQ(operations, 2U);
}

}  // namespace
}  // namespace vkr
