#include "replay/check/sanitize/undefined/variables.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/spirv/addresses.h"

namespace vkr::undefined {
namespace {

constexpr uint32_t kMaxPrivateScalars = 1U << 14;
constexpr uint32_t kMaxSharedScalars = 1U << 18;

constexpr const char* kUnknownAccess = "it is accessed in a way that the check cannot follow";

// Whether the check knows all that the instruction does with its pointers.
bool follows_pointers(uint32_t op) {
  return spirv::extends_path(op) || spirv::is_atomic_update(op) || spirv::compares_pointers(op) ||
         op == spv::OpLoad || op == spv::OpStore || op == spv::OpCopyMemory ||
         op == spv::OpAtomicLoad || op == spv::OpAtomicStore ||
         op == spirv::kCooperativeMatrixLoad || op == spirv::kCooperativeMatrixStore;
}

}  // namespace

Variables::Variables(const Values& values) : values_(values), analysis_(values.analysis) {
  find_pointers();
  for (size_t i = 0; i < analysis_.reachable.size(); ++i) {
    const spirv::Block& block = analysis_.flow.blocks()[i];
    for (size_t place = block.label; analysis_.reachable[i] && place <= block.terminator; ++place)
      note_accesses(i, place);
  }
  form_groups();
  // A parameter can be unwritten only if a variable of its group is passed while it is unwritten.
  for (const bool parameters : {false, true})
    for (const auto& [id, root] : roots_)
      if (root.is_parameter == parameters && accesses_.contains(id)) find_unwritten_reads(id);
}

bool Variables::is_local(uint32_t id) const {
  const spirv::Instruction type = values_.type_definition(id);
  return (type.op() == spv::OpTypePointer || type.op() == spirv::kTypeUntypedPointer) &&
         (type[2] == spv::StorageClassWorkgroup || type[2] == spv::StorageClassPrivate ||
          type[2] == spv::StorageClassFunction);
}

const spirv::PointerPath* Variables::find(uint32_t id) const {
  const auto found = pointers_.find(id);
  if (found == pointers_.end()) return nullptr;
  const Group& group = group_of(found->second.root);
  return group.obstacle == nullptr && group.scalars != 0 ? &found->second : nullptr;
}

void Variables::find_pointers() {
  uint32_t function = 0;
  Words shared_blocks;
  for (const spirv::Instruction& one : analysis_.module.instructions()) {
    const uint32_t op = one.op();
    const uint32_t id = one[2];
    if (op == spv::OpFunction) function = id;
    if ((op == spv::OpVariable || op == spv::OpFunctionParameter ||
         op == spirv::kUntypedVariable) &&
        is_local(id)) {
      const uint32_t type = op == spirv::kUntypedVariable ? one[4] : values_.define(one[1])[3];
      roots_[id] = {id, type, function, op == spv::OpFunctionParameter};
      pointers_[id] = {id, {}};
      if (analysis_.module.decoration(type, spv::DecorationBlock)) shared_blocks.push_back(id);
    }
    if (spirv::extends_path(op) && pointers_.contains(one[3]))
      if (spirv::PointerPath path = spirv::path_of(analysis_.module, id);
          roots_.contains(path.root))
        pointers_[id] = std::move(path);
  }
  if (shared_blocks.size() > 1)
    for (const uint32_t id : shared_blocks) obstacles_[id] = "blocks in shared memory overlap";
}

void Variables::note_accesses(size_t block, size_t place) {
  const spirv::Instruction& one = analysis_.at(place);
  const bool in_callback = analysis_.flow.is_callback(analysis_.flow.blocks()[block].function);
  const auto obstruct = [&](uint32_t id, const char* why) {
    if (const auto found = pointers_.find(id); found != pointers_.end())
      obstacles_[found->second.root] = why;
  };
  if (one.op() == spv::OpFunctionCall) return note_call(block, place);
  if (one.op() == spv::OpStore) obstruct(one[2], kUnknownAccess);
  // Modf and Frexp store through a pointer, which is followed like any store.
  if (!follows_pointers(one.op()) && (in_callback || analysis_.module.glsl_function(one) == 0))
    for (const uint32_t id : analysis_.module.used_ids(one)) obstruct(id, kUnknownAccess);
  for (const spirv::MemoryOperand& operand : spirv::memory_operands(one)) {
    const auto found = pointers_.find(one[operand.word]);
    if (found == pointers_.end()) continue;
    const auto& [root, indices] = found->second;
    if (in_callback) {
      if (operand.written) obstacles_[root] = "a cooperative-matrix callback writes it";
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
    if (!roots_.contains(parameters[i])) continue;
    const auto found = pointers_.find(call[4 + i]);
    if (found == pointers_.end() || analysis_.flow.is_callback(call[3]))
      obstacles_[parameters[i]] = kUnknownAccess;
    if (found == pointers_.end()) continue;
    const uint32_t leader = leader_of(parameters[i]);
    roots_[leader_of(found->second.root)].group = leader;
    if (!analysis_.flow.is_callback(analysis_.flow.blocks()[block].function))
      accesses_[found->second.root].push_back({Access::kPassed, block, place});
  }
}

uint32_t Variables::leader_of(uint32_t root) const {
  while (roots_.at(root).group != root) root = roots_.at(root).group;
  return root;
}

void Variables::form_groups() {
  for (auto& [id, root] : roots_) {
    root.group = leader_of(id);
    Group& group = groups_[root.group];
    group.is_shared = values_.type_definition(id)[2] == spv::StorageClassWorkgroup;
    if (obstacles_.contains(id)) group.obstacle = obstacles_[id];
    if (root.is_parameter) continue;
    root.offset = group.scalars;
    group.scalars =
        std::min(group.scalars + values_.layout.count(root.type), spirv::ScalarLayout::kTooMany);
    group.has_initializer = group.has_initializer || values_.define(id).size() > 4;
    if (group.scalars > (group.is_shared ? kMaxSharedScalars : kMaxPrivateScalars))
      group.obstacle = "it is too large, or its length could not be evaluated";
  }
}

// Walks the control flow from where the variable begins, and stops at each store to all of it.
void Variables::find_unwritten_reads(uint32_t id) {
  const Root& root = roots_[id];
  Group& group = groups_[root.group];
  if (root.is_parameter ? group.has_initializer || !group.is_passed_unwritten
                        : values_.define(id).size() > 4)
    return;
  std::map<size_t, size_t> first_writes;
  for (const Access& access : accesses_[id])
    if (access.kind == Access::kWholeWrite) first_writes.try_emplace(access.block, access.place);

  const spirv::Flow& flow = analysis_.flow;
  // For each block, the place before which the variable may be unwritten.
  std::vector<size_t> unwritten_before(analysis_.reachable.size());
  for (Words pending{root.function != 0 ? root.function : values_.code.entry()};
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

uint64_t Variables::shared_scalars() const {
  uint64_t total = 0;
  for (const auto& [id, group] : groups_)
    if (group.is_shared && group.obstacle == nullptr) total += group.scalars;
  return total;
}

std::vector<std::string> Variables::not_checked() const {
  std::set<std::string> notes;
  for (const auto& [id, root] : roots_) {
    const Group& group = group_of(id);
    const bool matters = group.has_unwritten_reads || group.is_passed_unwritten || group.is_shared;
    if (root.is_parameter || group.obstacle == nullptr || group.scalars == 0 || !matters) continue;
    const std::string name = analysis_.module.name(id);
    notes.insert(strf("{} in {} memory was not checked for uninitialized reads, because {}",
                      name.empty() ? "a variable" : name, group.is_shared ? "shared" : "private",
                      group.obstacle));
  }
  return {notes.begin(), notes.end()};
}

}  // namespace vkr::undefined
