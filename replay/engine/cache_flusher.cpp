#include "replay/engine/cache_flusher.h"

#include "replay/shader/spirv_tools.h"

namespace vkr {
namespace {

// Each invocation reads 16 bytes, and writes only if they hold what they never do.
constexpr const char* kReader = R"(
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 128 1 1
OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %array ArrayStride 16
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%function = OpTypeFunction %void
%bool = OpTypeBool
%bvec4 = OpTypeVector %bool 4
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%uvec4 = OpTypeVector %uint 4
%array = OpTypeRuntimeArray %uvec4
%block = OpTypeStruct %array
%to_block = OpTypePointer StorageBuffer %block
%to_uvec4 = OpTypePointer StorageBuffer %uvec4
%to_input = OpTypePointer Input %uvec3
%zero = OpConstant %uint 0
%zeros = OpConstantNull %uvec4
%id = OpVariable %to_input Input
%data = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %function
%start = OpLabel
%xyz = OpLoad %uvec3 %id
%x = OpCompositeExtract %uint %xyz 0
%place = OpAccessChain %to_uvec4 %data %zero %x
%value = OpLoad %uvec4 %place
%equal = OpIEqual %bvec4 %value %zeros
%never = OpAny %bool %equal
OpSelectionMerge %end None
OpBranchConditional %never %store %end
%store = OpLabel
OpStore %place %zeros
OpBranch %end
%end = OpLabel
OpReturn
OpFunctionEnd
)";
constexpr uint32_t kGroupsPerMb = (1 << 20) / (128 * 16);
// Within every device's limits on a buffer's range and on workgroups.
constexpr uint64_t kChunkMb = 64;

}  // namespace

CacheFlusher::CacheFlusher(const gpu::Device& device, uint64_t size_mb) {
  for (uint64_t done_mb = 0; done_mb < size_mb; done_mb += kChunkMb) {
    const auto chunk_mb = static_cast<uint32_t>(std::min(kChunkMb, size_mb - done_mb));
    chunks_.push_back({{device, uint64_t{chunk_mb} << 20, gpu::Placement::on_device()}, chunk_mb});
    VkBuffer buffer = chunks_.back().buffer.handle();
    const std::vector<gpu::Binding> bindings{
        {0, 0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{buffer, 0, VK_WHOLE_SIZE}}}};
    if (!pipeline_)
      pipeline_.emplace(device, Shader{"flush", spirv::assemble(kReader, 0x10300, "flush")},
                        bindings);
    chunks_.back().sets.emplace(device, pipeline_->layout(), bindings);
    device.run([&](VkCommandBuffer cmd) {
      gpu::vk.CmdFillBuffer(cmd, buffer, 0, VK_WHOLE_SIZE, 0x12345678);
    });
  }
}

void CacheFlusher::record(VkCommandBuffer cmd) const {
  for (const Chunk& chunk : chunks_) {
    pipeline_->bind(cmd, *chunk.sets);
    gpu::vk.CmdDispatch(cmd, chunk.size_mb * kGroupsPerMb, 1, 1);
  }
  if (!chunks_.empty()) gpu::record_barrier(cmd);
}

}  // namespace vkr
