#include "common/spirv/pointers.h"

namespace vkr::spirv {

bool derives_access(const Module& module, const Instruction& instruction) {
  if (instruction.op() != spv::OpLoad)
    return derives_pointer(instruction.op()) || instruction.op() == spv::OpImageTexelPointer;
  const Instruction type = module.definition(instruction[1]);
  return type.op() == spv::OpTypeImage && type[7] == 2;
}

bool derives_pointer(uint32_t op) {
  return extends_path(op) || op == spv::OpPtrAccessChain || op == spv::OpInBoundsPtrAccessChain;
}

bool is_atomic_update(uint32_t op) {
  return (op >= spv::OpAtomicExchange && op <= spv::OpAtomicXor) || op == spv::OpAtomicFAddEXT ||
         op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT;
}

bool is_load(uint32_t op) {
  return op == spv::OpLoad || op == spv::OpAtomicLoad || op == spv::OpCooperativeMatrixLoadNV ||
         op == kCooperativeMatrixLoad || op == kCooperativeMatrixLoadTensor;
}

bool is_store(uint32_t op) {
  return op == spv::OpStore || op == spv::OpAtomicStore || op == spv::OpCopyMemory ||
         op == spv::OpCopyMemorySized || op == spv::OpCooperativeMatrixStoreNV ||
         op == kCooperativeMatrixStore || op == kCooperativeMatrixStoreTensor;
}

bool is_address(const Module& module, uint32_t id) {
  const Instruction type = module.definition(module.type_of(id));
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

std::unordered_map<uint32_t, uint32_t> find_single_stores(const Module& module) {
  std::unordered_map<uint32_t, uint32_t> stored;
  bool in_function = false;
  for (const Instruction& use : module.instructions()) {
    in_function = in_function || use.op() == spv::OpFunction;
    if (!in_function || use.op() == spv::OpLoad || extends_path(use.op())) continue;
    for (const uint32_t id : module.used_ids(use)) {
      const Instruction root = module.definition(path_of(module, id).root);
      if (root.op() != spv::OpVariable || root[3] != spv::StorageClassFunction) continue;
      const bool is_whole = use.op() == spv::OpStore && use[1] == root[2] && root.size() == 4;
      const auto [known, is_first] = stored.emplace(root[2], use[2]);
      if (!is_first || !is_whole) known->second = 0;
    }
  }
  std::erase_if(stored, [](const auto& one) { return one.second == 0; });
  return stored;
}

PointerPath path_of(const Module& module, uint32_t pointer) {
  constexpr size_t kMaxSteps = 256;  // A damaged module may have a cycle.
  PointerPath path{pointer, {}};
  for (size_t step = 0; step < kMaxSteps && path.indices.size() < kMaxSteps; ++step) {
    const Instruction from = module.definition(path.root);
    if (!extends_path(from.op())) break;
    path.indices.insert(path.indices.begin(), from.from(4).begin(), from.from(4).end());
    path.root = from[3];
  }
  return path;
}

}  // namespace vkr::spirv
