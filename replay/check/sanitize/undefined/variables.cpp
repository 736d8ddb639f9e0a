#include "replay/check/sanitize/undefined/variables.h"

#include "common/base/text.h"
#include "common/spirv/addresses.h"

namespace vkr::undefined {
namespace {

constexpr const char* kUnknownAccess = "it is accessed in a way that the check cannot follow";

// Whether the check knows all that the instruction does with its pointers.
bool follows_pointers(uint32_t op) {
  return spirv::extends_path(op) || spirv::is_atomic_update(op) || spirv::compares_pointers(op) ||
         op == spv::OpLoad || op == spv::OpStore || op == spv::OpCopyMemory ||
         op == spv::OpAtomicLoad || op == spv::OpAtomicStore ||
         op == spirv::kCooperativeMatrixLoad || op == spirv::kCooperativeMatrixStore;
}

}  // namespace

Variables::Variables(shadow::Memory& memory, const Analysis& analysis)
    : memory_(memory), analysis_(analysis) {
  Words shared_blocks;
  for (const auto& [id, root] : memory.roots()) {
    groups_[root.group].has_initializer |= analysis.module.definition(id).size() > 4;
    if (analysis.module.decoration(root.type, spv::DecorationBlock)) shared_blocks.push_back(id);
  }
  if (shared_blocks.size() > 1)
    for (const uint32_t id : shared_blocks) memory.exclude(id, "blocks in shared memory overlap");
  for (size_t i = 0; i < analysis_.reachable.size(); ++i) {
    const spirv::Block& block = analysis_.flow.blocks()[i];
    for (size_t place = block.label; analysis_.reachable[i] && place <= block.terminator; ++place)
      note_accesses(i, place);
  }
  // A parameter can be unwritten only if a variable of its group is passed while it is unwritten.
  for (const bool parameters : {false, true})
    for (const auto& [id, root] : memory.roots())
      if (root.is_parameter == parameters && accesses_.contains(id)) find_unwritten_reads(id);
}

void Variables::note_accesses(size_t block, size_t place) {
  const spirv::Instruction& one = analysis_.at(place);
  const bool in_callback = analysis_.flow.is_callback(analysis_.flow.blocks()[block].function);
  const auto obstruct = [&](uint32_t id) {
    if (memory_.find(id) != nullptr) memory_.exclude(id, kUnknownAccess);
  };
  if (one.op() == spv::OpFunctionCall) return note_call(block, place);
  if (one.op() == spv::OpStore) obstruct(one[2]);
  // Modf and Frexp store through a pointer, which is followed like any store.
  if (!follows_pointers(one.op()) && (in_callback || analysis_.module.glsl_function(one) == 0))
    for (const uint32_t id : analysis_.module.used_ids(one)) obstruct(id);
  for (const spirv::MemoryOperand& operand : spirv::memory_operands(one)) {
    if (memory_.find(one[operand.word]) == nullptr) continue;
    const auto& [root, indices] = *memory_.find(one[operand.word]);
    if (in_callback) {
      if (operand.written) memory_.exclude(root, "a cooperative-matrix callback writes it");
    } else if (operand.read) {
      accesses_[root].push_back({Access::kRead, block, place});
    } else if (indices.empty() && (one.op() == spv::OpStore || one.op() == spv::OpCopyMemory)) {
      accesses_[root].push_back({Access::kWholeWrite, block, place});
    }
  }
}

void Variables::note_call(size_t block, size_t place) {
  const spirv::Instruction& call = analysis_.at(place);
  calls_[block].push_back(place);
  const Words& parameters = analysis_.module.parameters(call[3]);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (memory_.find(parameters[i]) == nullptr) continue;
    const spirv::PointerPath* path = memory_.find(call[4 + i]);
    if (path == nullptr || analysis_.flow.is_callback(call[3]))
      memory_.exclude(parameters[i], kUnknownAccess);
    if (path != nullptr && !analysis_.flow.is_callback(analysis_.flow.blocks()[block].function))
      accesses_[path->root].push_back({Access::kPassed, block, place});
  }
}

// Walks the control flow from where the variable begins, and stops at each store to all of it.
void Variables::find_unwritten_reads(uint32_t id) {
  const shadow::Memory::Root& root = memory_.roots().at(id);
  Group& group = groups_[root.group];
  if (root.is_parameter ? group.has_initializer || !group.is_passed_unwritten
                        : analysis_.module.definition(id).size() > 4)
    return;
  std::map<size_t, size_t> first_writes;
  for (const Access& access : accesses_[id])
    if (access.kind == Access::kWholeWrite) first_writes.try_emplace(access.block, access.place);

  const spirv::Flow& flow = analysis_.flow;
  // For each block, the place before which the variable may be unwritten.
  std::vector<size_t> unwritten_before(analysis_.reachable.size());
  for (Words pending{root.function != 0 ? root.function : analysis_.entry_function()};
       !pending.empty();) {
    const size_t block = flow.index_of(pending.back());
    pending.pop_back();
    if (unwritten_before[block] != 0 || !analysis_.reachable[block]) continue;
    const auto write = first_writes.find(block);
    unwritten_before[block] = write != first_writes.end() ? write->second : SIZE_MAX;
    const Words& targets = flow.blocks()[block].targets;
    if (write == first_writes.end()) pending.insert(pending.end(), targets.begin(), targets.end());
    if (root.function != 0) continue;
    for (const size_t call : calls_[block])
      if (call < unwritten_before[block]) pending.push_back(analysis_.at(call)[3]);
  }
  for (const Access& access : accesses_[id]) {
    if (access.place >= unwritten_before[access.block]) continue;
    if (access.kind == Access::kPassed) group.is_passed_unwritten = true;
    if (access.kind != Access::kRead) continue;
    group.has_unwritten_reads = true;
    unwritten_reads_.emplace(access.place, id);
  }
}

bool Variables::needs_clearing(uint32_t variable) const {
  const shadow::Memory::Root& root = memory_.roots().at(variable);
  const Group& group = groups_.at(root.group);
  return !root.is_parameter && root.function != analysis_.entry_function() &&
         memory_.has_shadow(variable) && (group.has_unwritten_reads || group.has_initializer);
}

uint64_t Variables::shared_scalars() const {
  uint64_t total = 0;
  for (const auto& [id, group] : groups_)
    if (memory_.has_shadow(id) && memory_.array_of(id).is_shared)
      total += memory_.array_of(id).scalars;
  return total;
}

std::vector<std::string> Variables::not_checked() const {
  std::set<std::string> notes;
  for (const auto& [id, root] : memory_.roots()) {
    const Group& group = groups_.at(root.group);
    const shadow::Memory::Array& array = memory_.array_of(id);
    const bool matters = group.has_unwritten_reads || group.is_passed_unwritten || array.is_shared;
    if (root.is_parameter || array.obstacle == nullptr || array.scalars == 0 || !matters) continue;
    const std::string name = analysis_.module.name(id);
    notes.insert(strf("{} in {} memory was not checked for uninitialized reads, because {}",
                      name.empty() ? "a variable" : name, array.is_shared ? "shared" : "private",
                      array.obstacle));
  }
  return {notes.begin(), notes.end()};
}

}  // namespace vkr::undefined
