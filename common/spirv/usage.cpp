#include "common/spirv/usage.h"

#include <unordered_set>

namespace vkr::spirv {
namespace {

// Opcodes from this value up belong to extensions. Their operands are not known, so any word may be
// a pointer or a function.
constexpr uint32_t kFirstExtensionOp = 4096;

class Walker {
 public:
  explicit Walker(const Module& module) : module_(module) {
    std::span<const Instruction> rest = module.instructions();
    for (; !rest.empty() && rest[0].op() != spv::OpFunction; rest = rest.subspan(1))
      note_global(rest[0]);
    for (size_t begin = 0, i = 0; i < rest.size(); ++i) {
      if (rest[i].op() == spv::OpFunction) begin = i;
      if (rest[i].op() == spv::OpFunctionEnd)
        unvisited_[rest[begin][2]] = rest.subspan(begin, i - begin);
    }
  }

  Usage walk(uint32_t entry_function) {
    reach(entry_function);
    while (!queue_.empty()) {
      const std::span<const Instruction> body = queue_.back();
      queue_.pop_back();
      // A block comes after the blocks that dominate it, so only an OpPhi can refer to a pointer
      // that is defined later. One pass therefore finds every root.
      for (const Instruction& instruction : body) {
        const auto root = derives_access(module_, instruction) ? usage_.roots.find(instruction[3])
                                                               : usage_.roots.end();
        if (root != usage_.roots.end()) usage_.roots.emplace(instruction[2], root->second);
      }
      for (const Instruction& instruction : body) {
        note_access(instruction);
        note_address(instruction);
      }
    }
    return std::move(usage_);
  }

 private:
  void note_global(const Instruction& instruction) {
    switch (instruction.op()) {
      case spv::OpVariable:
      case kUntypedVariable:
        usage_.roots[instruction[2]] = instruction[2];
        break;
      case spv::OpTypeForwardPointer:
      case spv::OpTypePointer:
      case kTypeUntypedPointer:
        if (instruction[2] == spv::StorageClassPhysicalStorageBuffer)
          address_types_.insert(instruction[1]);
        break;
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray:
      case spv::OpTypeStruct:
        for (const uint32_t part : instruction.from(2))
          if (address_types_.contains(part)) address_types_.insert(instruction[1]);
        break;
      default:
        break;
    }
  }

  void reach(uint32_t function) {
    if (auto node = unvisited_.extract(function)) queue_.push_back(node.mapped());
  }

  void mark(uint32_t pointer, Access access) {
    const auto root = usage_.roots.find(pointer);
    access.used = true;
    if (root != usage_.roots.end()) usage_.variables[root->second] |= access;
  }

  void escape(std::span<const uint32_t> ids) {
    for (const uint32_t id : ids) mark(id, {.read = true, .written = true, .escapes = true});
  }

  void note_access(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    if (op >= kFirstExtensionOp)
      for (const uint32_t word : instruction.from(1)) reach(word);
    if (derives_access(module_, instruction) || op == spv::OpArrayLength) {
      mark(instruction[3], {.measured = op == spv::OpArrayLength});
    } else if (op == spv::OpImageRead || op == spv::OpImageSparseRead) {
      mark(instruction[3], {.read = true});
    } else if (op == spv::OpImageWrite) {
      mark(instruction[1], {.written = true});
    } else if (is_load(op)) {
      mark(instruction[3], {.read = true, .atomic = op == spv::OpAtomicLoad});
    } else if (is_atomic_update(op)) {
      mark(instruction[3], {.read = true, .written = true, .atomic = true});
    } else if (is_store(op)) {
      mark(instruction[1], {.written = true, .atomic = op == spv::OpAtomicStore});
      if (op == spv::OpCopyMemory || op == spv::OpCopyMemorySized)
        mark(instruction[2], {.read = true});
      if (op == spv::OpStore) escape(instruction.from(2).first(instruction.size() > 2 ? 1 : 0));
    } else if (op == spv::OpFunctionCall) {
      reach(instruction[3]);
      escape(instruction.from(4));
    } else if (op == spv::OpCompositeInsert) {
      escape(instruction.from(3).first(instruction.size() > 3 ? 1 : 0));
    } else if (op == spv::OpExtInst) {
      if (!module_.definition(instruction[3]).string(2).starts_with("NonSemantic."))
        escape(instruction.from(5));
    } else if (op == spv::OpPhi || op == spv::OpSelect || op == spv::OpBitcast ||
               op == spv::OpCompositeConstruct) {
      escape(instruction.from(3));
    } else if (op == spv::OpReturnValue ||
               (op >= kFirstExtensionOp && op != kCooperativeMatrixMulAdd &&
                op != kCooperativeMatrixReduce)) {
      // MulAdd and Reduce are left out because they have literal operands that could be mistaken
      // for ids.
      escape(instruction.from(1));
    }
  }

  uint32_t type_of(uint32_t id) const { return module_.definition(id).result_type(); }

  bool is_outside_memory(uint32_t pointer) const {
    const uint32_t storage = module_.definition(type_of(pointer))[2];
    return storage != spv::StorageClassFunction && storage != spv::StorageClassPrivate &&
           storage != spv::StorageClassWorkgroup;
  }

  // Notes whether the instruction produces a device address. The decode function of a tensor load
  // also receives a PhysicalStorageBuffer pointer, but that points into a bound buffer and does not
  // count.
  void note_address(const Instruction& instruction) {
    if (address_types_.empty()) return;
    const uint32_t op = instruction.op();
    if (op == spv::OpCopyMemory && is_outside_memory(instruction[2]) &&
        address_types_.contains(module_.definition(type_of(instruction[2]))[3]))
      usage_.follows_device_addresses = true;
    if (!address_types_.contains(instruction[1])) return;
    if (op == spv::OpConvertUToPtr || (op == spv::OpLoad && is_outside_memory(instruction[3])) ||
        (op == spv::OpBitcast && !address_types_.contains(type_of(instruction[3]))))
      usage_.follows_device_addresses = true;
  }

  const Module& module_;
  Usage usage_;
  // The PhysicalStorageBuffer pointer types, and the arrays and structs that contain one.
  std::unordered_set<uint32_t> address_types_;
  std::unordered_map<uint32_t, std::span<const Instruction>> unvisited_;
  std::vector<std::span<const Instruction>> queue_;
};

}  // namespace

Access& Access::operator|=(const Access& other) {
  used |= other.used;
  read |= other.read;
  written |= other.written;
  atomic |= other.atomic;
  escapes |= other.escapes;
  measured |= other.measured;
  return *this;
}

Usage find_usage(const Module& module, uint32_t entry_function) {
  return Walker(module).walk(entry_function);
}

bool derives_access(const Module& module, const Instruction& instruction) {
  if (instruction.op() != spv::OpLoad)
    return derives_pointer(instruction.op()) || instruction.op() == spv::OpImageTexelPointer;
  const Instruction type = module.definition(instruction[1]);
  return type.op() == spv::OpTypeImage && type[7] == 2;
}

bool derives_pointer(uint32_t op) {
  return op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain ||
         op == spv::OpPtrAccessChain || op == spv::OpInBoundsPtrAccessChain ||
         op == spv::OpCopyObject;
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

}  // namespace vkr::spirv
