#include "replay/engine/cache_flusher.h"

#include "replay/spirv/tools.h"

namespace vkr {
namespace {

// Each invocation reads 16 bytes, and stores them in the sink if they hold an unlikely value.
// With constant 0 it always stores them, at the same index.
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
OpDecorate %sink DescriptorSet 0
OpDecorate %sink Binding 1
OpDecorate %rewrite SpecId 0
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
%rewrite = OpSpecConstantFalse %bool
%rare = OpConstant %uint 0x9E3779B9
%rares = OpConstantComposite %uvec4 %rare %rare %rare %rare
%id = OpVariable %to_input Input
%data = OpVariable %to_block StorageBuffer
%sink = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %function
%start = OpLabel
%xyz = OpLoad %uvec3 %id
%x = OpCompositeExtract %uint %xyz 0
%count = OpArrayLength %uint %data 0
%inside = OpULessThan %bool %x %count
%index = OpSelect %uint %inside %x %zero
%place = OpAccessChain %to_uvec4 %data %zero %index
%value = OpLoad %uvec4 %place
%equal = OpIEqual %bvec4 %value %rares
%never = OpAll %bool %equal
%each = OpLogicalAnd %bool %rewrite %inside
%stores = OpSelect %bool %rewrite %each %never
OpSelectionMerge %end None
OpBranchConditional %stores %store %end
%store = OpLabel
%target = OpSelect %uint %rewrite %x %zero
%out = OpAccessChain %to_uvec4 %sink %zero %target
OpStore %out %value
OpBranch %end
%end = OpLabel
OpReturn
OpFunctionEnd
)";
constexpr uint64_t kGroupBytes = 128 * 16;

}  // namespace

void CacheFlusher::add_other_memory(uint64_t size_bytes, bool rewrite) {
  size_bytes = size_bytes / kGroupBytes * kGroupBytes;
  other_bytes_ += size_bytes;
  while (size_bytes > 0) {
    if (others_.empty() || last_used_bytes_ == gpu::kChunkBytes) {
      VkBuffer made =
          others_.emplace_back(device_, gpu::kChunkBytes, gpu::Placement::on_device()).handle();
      device_.run([&](VkCommandBuffer cmd) {
        gpu::vk.CmdFillBuffer(cmd, made, 0, VK_WHOLE_SIZE, 0x12345678);
      });
      last_used_bytes_ = 0;
    }
    const Range range{last_used_bytes_, std::min(gpu::kChunkBytes, last_used_bytes_ + size_bytes)};
    add(others_.back(), range, rewrite);
    last_used_bytes_ = range.end;
    size_bytes -= range.size();
  }
}

void CacheFlusher::add(const gpu::Buffer& buffer, Range range, bool rewrite) {
  if (!sink_) sink_.emplace(device_, 16, gpu::Placement::on_device());
  for (uint64_t at = range.begin / 256 * 256; at + 16 <= range.end; at += gpu::kChunkBytes) {
    const VkDescriptorBufferInfo part{buffer.handle(), at,
                                      std::min(gpu::kChunkBytes, range.end - at)};
    const VkDescriptorBufferInfo sink{sink_->handle(), 0, VK_WHOLE_SIZE};
    const std::vector<gpu::Binding> bindings{
        {0, 0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{part}}},
        {0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {{rewrite ? part : sink}}}};
    std::optional<gpu::Pipeline>& pipeline = pipelines_[rewrite];
    if (!pipeline) {
      Shader shader{"flush", spirv::assemble(kReader, 0x10300, "flush")};
      shader.state.specialization[0] = {rewrite, 0, 0, 0};
      pipeline.emplace(device_, shader, bindings);
    }
    reads_.push_back({{device_, pipeline->layout(), bindings},
                      static_cast<uint32_t>((part.range + kGroupBytes - 1) / kGroupBytes),
                      rewrite});
  }
}

void CacheFlusher::record(VkCommandBuffer cmd) const {
  for (const Read& read : reads_) {
    pipelines_[read.rewrite]->bind(cmd, read.sets);
    gpu::vk.CmdDispatch(cmd, read.groups, 1, 1);
    gpu::record_barrier(cmd);
  }
}

}  // namespace vkr
