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
        const Scalar stored = types.scalar(module.pointee_of(pointer));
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

}  // namespace vkr::spirv
