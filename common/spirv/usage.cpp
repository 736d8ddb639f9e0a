#include "common/spirv/usage.h"

#include <unordered_set>

namespace vkr::spirv {
namespace {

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

  void note_access(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    const Words operands = module_.used_ids(instruction);
    for (const uint32_t id : operands) reach(id);
    const auto escape = [&](uint32_t id) {
      mark(id, {.read = true, .written = true, .escapes = true});
    };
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
      if (op == spv::OpStore) escape(instruction[2]);
    } else if (!compares_pointers(op) && !instruction.name().starts_with("OpImageQuery")) {
      for (const uint32_t id : operands) escape(id);
    }
  }

  bool is_outside_memory(uint32_t pointer) const {
    const uint32_t storage = module_.definition(module_.type_of(pointer))[2];
    return storage != spv::StorageClassFunction && storage != spv::StorageClassPrivate &&
           storage != spv::StorageClassWorkgroup;
  }

  // Whether the number is a pointer that has been converted, with offsets added or subtracted.
  bool is_moved_pointer(uint32_t number, int depth = 4) const {
    const Instruction made = module_.definition(number);
    if (made.op() == spv::OpConvertPtrToU) return true;
    if (depth == 0 || (made.op() != spv::OpIAdd && made.op() != spv::OpISub)) return false;
    return is_moved_pointer(made[3], depth - 1) ||
           (made.op() == spv::OpIAdd && is_moved_pointer(made[4], depth - 1));
  }

  // Notes whether the instruction produces a device address. The decode function of a tensor load
  // also receives a PhysicalStorageBuffer pointer, but that points into a bound buffer and does not
  // count. Nor does a pointer that is computed from another.
  void note_address(const Instruction& instruction) {
    if (address_types_.empty()) return;
    const uint32_t op = instruction.op();
    if (op == spv::OpCopyMemory && is_outside_memory(instruction[2]) &&
        address_types_.contains(module_.pointee_of(instruction[2])))
      usage_.follows_device_addresses = true;
    if (!address_types_.contains(instruction[1])) return;
    if ((op == spv::OpConvertUToPtr && !is_moved_pointer(instruction[3])) ||
        (op == spv::OpLoad && is_outside_memory(instruction[3])) ||
        (op == spv::OpBitcast && !address_types_.contains(module_.type_of(instruction[3]))))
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

}  // namespace vkr::spirv
