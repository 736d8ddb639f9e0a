// How instructions derive pointers, and access memory through them.
#pragma once

#include "common/spirv/module.h"

namespace vkr::spirv {

// Whether derives_pointer() holds, or the result is a storage image or a pointer to one of its
// texels.
bool derives_access(const Module& module, const Instruction& instruction);
// Whether the result is a pointer into the object that word 3 points to.
bool derives_pointer(uint32_t op);
// Whether this is an atomic operation that may change memory and returns the old value. Its pointer
// is word 3.
bool is_atomic_update(uint32_t op);
// Whether the instruction only reads memory. Its pointer is word 3.
bool is_load(uint32_t op);
// Whether the instruction writes memory and has no result. Its pointer is word 1.
bool is_store(uint32_t op);
inline bool compares_pointers(uint32_t op) { return op >= spv::OpPtrEqual && op <= spv::OpPtrDiff; }

// Whether the value is a pointer in the PhysicalStorageBuffer storage class.
bool is_address(const Module& module, uint32_t id);

// A pointer operand through which an instruction reads or writes memory.
struct MemoryOperand {
  // The operand's index among the instruction's words.
  size_t word;
  bool read;
  bool written;
};
std::vector<MemoryOperand> memory_operands(const Instruction& instruction);

// A pointer, as the access-chain indices that lead to it from another. The root is a variable or a
// parameter, unless the pointer is loaded, chosen, converted or moved by OpPtrAccessChain.
struct PointerPath {
  uint32_t root = 0;
  Words indices;
};
PointerPath path_of(const Module& module, uint32_t pointer);
// For each variable of a function that only one instruction writes, as a whole, the value that it
// stores. A load from the variable gives that value, or else an undefined one.
std::unordered_map<uint32_t, uint32_t> find_single_stores(const Module& module);
// Whether path_of() follows the instruction.
inline bool extends_path(uint32_t op) {
  return op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain || op == spv::OpCopyObject;
}

}  // namespace vkr::spirv
