#include "common/spirv/addresses.h"

namespace vkr::spirv {
namespace {

// Starts at each PhysicalStorageBuffer pointer that is accessed, and walks backwards through every
// value that it may depend on.
class Tracer {
 public:
  Tracer(const Module& module, const Types& types) : module_(module), types_(types) {}

  AddressFlow trace() {
    uint32_t function = 0;
    for (const Instruction& instruction : module_.instructions()) {
      if (instruction.op() == spv::OpFunction) function = instruction[2];
      if (instruction.op() == spv::OpFunctionParameter)
        parameters_[function].push_back(instruction[2]);
      if (instruction.op() == spv::OpReturnValue) inputs_[function].push_back(instruction[1]);
      if (derives_pointer(instruction.op())) bases_[instruction[2]] = base_of(instruction[3]);
    }
    for (const Instruction& instruction : module_.instructions()) link(instruction);
    while (!queue_.empty()) {
      const uint32_t id = queue_.back();
      queue_.pop_back();
      visit(id);
    }
    return std::move(flow_);
  }

 private:
  uint32_t base_of(uint32_t pointer) const {
    const auto found = bases_.find(pointer);
    return found != bases_.end() ? found->second : pointer;
  }

  void enqueue(uint32_t id) {
    if (seen_.insert(id).second) queue_.push_back(id);
  }

  // Records how values flow through this instruction, and what it does through device addresses.
  void link(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    if (op == spv::OpStore || op == spv::OpCopyMemory)
      inputs_[base_of(instruction[1])].push_back(instruction[2]);
    if (op == spv::OpCopyMemory && is_address(module_, instruction[2]))
      copied_.insert(base_of(instruction[1]));
    if (op == spv::OpFunctionCall) {
      const std::vector<uint32_t>& parameters = parameters_[instruction[3]];
      for (size_t i = 0; i < parameters.size() && 4 + i < instruction.size(); ++i) {
        inputs_[parameters[i]].push_back(instruction[4 + i]);
        // The argument may be a pointer, through which the function returns a value.
        inputs_[base_of(instruction[4 + i])].push_back(parameters[i]);
      }
    }
    for (const MemoryOperand& operand : memory_operands(instruction)) {
      const uint32_t pointer = instruction[operand.word];
      if (!is_address(module_, pointer)) continue;
      enqueue(pointer);
      if (operand.written) {
        const Scalar stored =
            types_.scalar(module_.definition(module_.definition(pointer).result_type())[3]);
        flow_.element = flow_.access.written && flow_.element != stored ? Scalar::kUnknown : stored;
      }
      flow_.access |=
          {true, operand.read, operand.written, is_atomic_update(op) || op == spv::OpAtomicStore};
    }
  }

  void visit(uint32_t id) {
    const Instruction definition = module_.definition(id);
    const uint32_t op = definition.op();
    if (const auto found = inputs_.find(id); found != inputs_.end())
      for (const uint32_t input : found->second) enqueue(input);
    if (copied_.contains(id)) flow_.through_addresses = true;
    if (op == spv::OpVariable || op == kUntypedVariable) flow_.sources.insert(id);
    if (op == spv::OpConstant || op == spv::OpSpecConstant) return;
    if (op == spv::OpLoad && is_address(module_, definition[3])) flow_.through_addresses = true;
    // An index only moves a pointer within its buffer, so just the base is traced.
    if (derives_pointer(op) || op == spv::OpLoad || op == spv::OpCompositeExtract)
      return enqueue(definition[3]);
    if (definition.result_type() != 0)
      for (const uint32_t operand : definition.from(op == spv::OpExtInst ? 5 : 3)) enqueue(operand);
  }

  const Module& module_;
  const Types& types_;
  AddressFlow flow_;
  // The root of each pointer that an access chain or a copy derives.
  std::unordered_map<uint32_t, uint32_t> bases_;
  std::unordered_map<uint32_t, std::vector<uint32_t>> parameters_;
  // The values that flow into each variable and parameter, and that each function returns.
  std::unordered_map<uint32_t, std::vector<uint32_t>> inputs_;
  // The variables that OpCopyMemory fills from memory that is reached through an address.
  std::unordered_set<uint32_t> copied_;
  std::unordered_set<uint32_t> seen_;
  std::vector<uint32_t> queue_;
};

}  // namespace

AddressFlow trace_addresses(const Module& module, const Types& types) {
  return Tracer(module, types).trace();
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
