// Where the device addresses that a shader follows come from, and what it does through them.
#pragma once

#include <unordered_set>

#include "common/spirv/types.h"
#include "common/spirv/usage.h"

namespace vkr::spirv {

struct AddressFlow {
  Access access;
  Scalar element = Scalar::kUnknown;  // Of what is stored.
  // The variables from which a part of an address may come. It errs on the side of too many.
  std::unordered_set<uint32_t> sources;
  bool through_addresses = false;  // And memory that is itself reached by address.
};

AddressFlow trace_addresses(const Module& module, const Types& types);

// Whether the value is a pointer into PhysicalStorageBuffer.
bool is_address(const Module& module, uint32_t id);

// A word of an instruction that is a pointer to memory which it reads or writes.
struct MemoryOperand {
  size_t word;
  bool read;
  bool written;
};
std::vector<MemoryOperand> memory_operands(const Instruction& instruction);

}  // namespace vkr::spirv
