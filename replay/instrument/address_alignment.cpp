#include "replay/instrument/address_alignment.h"

#include <algorithm>
#include <bit>

#include "common/spirv/addresses.h"

namespace vkr {
namespace {

// A replay's addresses agree with the application's only up to this alignment.
constexpr uint64_t kMaxCheckedAlignment = 256;

// The letter of a Memory Operands mask in Instruction::word_kinds().
constexpr char kMemoryAccessMask = 'M';

// Returns the value of the instruction's Aligned memory operand, or 0.
uint32_t declared_alignment(const spirv::Instruction& access, const AccessPath& path) {
  // A second mask, if there is one, applies to the source of a copy.
  const std::string kinds = access.word_kinds();
  const size_t mask = path.read ? kinds.rfind(kMemoryAccessMask) : kinds.find(kMemoryAccessMask);
  return (access[mask] & spv::MemoryAccessAlignedMask) != 0 ? access[mask + 1] : 0;
}

}  // namespace

uint32_t required_alignment(const Analysis& analysis, const AccessPath& path) {
  const spirv::Instruction& access = analysis.at(path.place);
  if (!spirv::is_address(analysis.module, access[path.word])) return 1;
  // VUID-RuntimeSpirv-PhysicalStorageBuffer64-06314 asks for the size of the scalar, and -06315 for
  // the declared alignment.
  uint64_t alignment = path.exact ? scalar_bytes(analysis.types.scalar(path.pointee)) : 1;
  if (path.matrix) alignment = path.matrix->alignment_bytes();
  if (access.op() == spv::OpLoad || access.op() == spv::OpStore || access.op() == spv::OpCopyMemory)
    alignment = std::max<uint64_t>(alignment, declared_alignment(access, path));
  return std::bit_floor(std::min(alignment, kMaxCheckedAlignment));
}

bool is_aligned_by_layout(const Analysis& analysis, const AccessPath& path, uint32_t alignment) {
  // The tensor itself must start at a multiple of this.
  constexpr uint32_t kTensorAlignment = 16;
  const auto& blocks = analysis.flow.blocks();
  const spirv::Instruction root = analysis.module.definition(path.root);
  const auto is_handed_to = [&](const spirv::Block& block) {
    if (!block.is_entry || !analysis.flow.is_callback(block.function)) return false;
    const Words& parameters = analysis.module.parameters(block.function);
    return !parameters.empty() && parameters[0] == path.root &&
           std::ranges::none_of(analysis.module.instructions(), [&](const auto& call) {
             return call.op() == spv::OpFunctionCall && call[3] == block.function;
           });
  };
  if (alignment > kTensorAlignment || root.op() != spv::OpFunctionParameter ||
      std::ranges::none_of(blocks, is_handed_to))
    return false;
  uint64_t offsets = analysis.types.size_bytes(analysis.module.definition(root[1])[3]);
  for (const AccessPath::Step& step : path.steps) {
    const std::optional<uint64_t> index = analysis.types.value(step.index);
    if (step.composite.op() == spv::OpTypeStruct)
      offsets |=
          analysis.module.decoration(step.composite[1], spv::DecorationOffset, index.value_or(0))
              .value_or(1);
    else
      offsets |= step.stride_bytes * index.value_or(1);
  }
  return offsets % alignment == 0;
}

uint32_t emit_misalignment(Instrumenter& instrumenter, uint32_t pointer, uint32_t alignment) {
  const uint32_t address = instrumenter.value(spv::OpBitcast, instrumenter.uvec_type(2), {pointer});
  return instrumenter.uint_op(spv::OpBitwiseAnd,
                              {instrumenter.uint_op(spv::OpCompositeExtract, {address, 0}),
                               instrumenter.constant(alignment - 1)});
}

uint32_t emit_aligned(Instrumenter& instrumenter, uint32_t type, uint32_t pointer,
                      uint32_t alignment) {
  const uint32_t halves = instrumenter.uvec_type(2);
  const uint32_t address = instrumenter.value(spv::OpBitcast, halves, {pointer});
  const uint32_t mask = instrumenter.wide_constant(~uint64_t{alignment - 1});
  return instrumenter.value(spv::OpBitcast, type,
                            {instrumenter.value(spv::OpBitwiseAnd, halves, {address, mask})});
}

}  // namespace vkr
