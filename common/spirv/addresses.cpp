#include "common/spirv/addresses.h"

#include "common/spirv/address_layout.h"

namespace vkr::spirv {

AddressFlow trace_addresses(const Module& module, const Types& types) {
  AddressFlow flow;
  for (const Instruction& instruction : module.instructions())
    for (const MemoryOperand& operand : memory_operands(instruction)) {
      const uint32_t pointer = instruction[operand.word];
      if (!is_address(module, pointer)) continue;
      if (operand.written) {
        const Scalar stored =
            types.scalar(module.definition(module.definition(pointer).result_type())[3]);
        flow.element = flow.access.written && flow.element != stored ? Scalar::kUnknown : stored;
      }
      const uint32_t op = instruction.op();
      flow.access |=
          {true, operand.read, operand.written, is_atomic_update(op) || op == spv::OpAtomicStore};
    }
  const AddressLayout layout = find_address_layout(module, types);
  for (const AddressLayout::Node& node : layout.nodes) {
    if (!layout.leads_to_address(node)) continue;
    if (node.root) flow.sources.insert(node.variable);
    flow.through_addresses = flow.through_addresses || node.is_address;
  }
  return flow;
}

bool is_address(const Module& module, uint32_t id) {
  const Instruction type = module.definition(module.definition(id).result_type());
  return type.op() == spv::OpTypePointer && type[2] == spv::StorageClassPhysicalStorageBuffer;
}

std::vector<MemoryOperand> memory_operands(const Instruction& instruction) {
  const uint32_t op = instruction.op();
  if (op == spv::OpCopyMemory || op == spv::OpCopyMemorySized)
    return {{1, false, true}, {2, true, false}};
  if (is_store(op)) return {{1, false, true}};
  if (is_load(op) || is_atomic_update(op)) return {{3, true, !is_load(op)}};
  return {};
}

}  // namespace vkr::spirv
