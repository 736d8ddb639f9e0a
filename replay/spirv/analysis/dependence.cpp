#include "replay/spirv/analysis/dependence.h"

#include <algorithm>

#include "common/spirv/pointers.h"
#include "common/spirv/users.h"
#include "replay/spirv/analysis/builtin_loads.h"

namespace vkr {
namespace {

// The operands through which the instruction may write, if they are pointers.
Words written_pointers(const spirv::Module& module, const spirv::Instruction& instruction) {
  if (spirv::extends_path(instruction.op())) return {};
  const std::vector<spirv::MemoryOperand> operands = spirv::memory_operands(instruction);
  if (operands.empty()) return module.used_ids(instruction);
  Words pointers;
  for (const spirv::MemoryOperand& operand : operands)
    if (operand.written) pointers.push_back(instruction[operand.word]);
  return pointers;
}

bool is_same_in_workgroup(uint32_t builtin) {
  return builtin == spv::BuiltInWorkgroupId || builtin == spv::BuiltInNumWorkgroups ||
         builtin == spv::BuiltInSubgroupSize || builtin == spv::BuiltInNumSubgroups;
}

}  // namespace

bool is_subgroup_operation(const spirv::Module& module, const spirv::Instruction& instruction) {
  return instruction.name().starts_with("OpGroup") ||
         instruction.name().starts_with("OpSubgroup") ||
         (instruction.op() == spv::OpExtInst &&
          module.definition(instruction[3]).string(2) == "SPV_AMD_shader_ballot");
}

Dependence::Dependence(const Analysis& analysis)
    : analysis_(analysis),
      regions_(analysis),
      dominators_(analysis.flow),
      flow_(find_value_graph(analysis.shader).flow) {
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  const uint32_t entry = analysis.entry_function();
  for (size_t i = 0; i < blocks.size(); ++i)
    for (size_t place = blocks[i].label; place < blocks[i].terminator; ++place) {
      for (const uint32_t id : analysis.module.used_ids(analysis.at(place)))
        if (const uint32_t variable = local_variable_of(id))
          blocks_of_variable_[variable].insert(i);
      for (const uint32_t pointer : written_pointers(analysis.module, analysis.at(place))) {
        const uint32_t variable = local_variable_of(pointer);
        if (variable == 0) continue;
        // The index decides which part of the variable changes. An instruction such as Modf or a
        // ray query writes what it computes from its other operands.
        flow_.link(pointer, variable);
        if (analysis.at(place).op() != spv::OpFunctionCall)
          for (const uint32_t id : analysis.module.used_ids(analysis.at(place)))
            flow_.link(id, variable);
        if (blocks[i].function != entry &&
            analysis.module.definition(variable)[3] == spv::StorageClassPrivate)
          stored_in_callees_.push_back(variable);
      }
    }
}

// A function's parameter counts as a variable. Returns 0 for other memory, and for other values.
uint32_t Dependence::local_variable_of(uint32_t pointer) const {
  const uint32_t root = spirv::path_of(analysis_.module, pointer).root;
  const spirv::Instruction type = analysis_.module.definition(analysis_.type_of(root));
  return type.op() == spv::OpTypePointer &&
                 (type[2] == spv::StorageClassFunction || type[2] == spv::StorageClassPrivate)
             ? root
             : 0;
}

Words Dependence::values_of(spv::BuiltIn which, uint32_t axis) const {
  const spirv::Users users(analysis_.module);
  Words values;
  for (const size_t place : analysis_.places()) {
    const spirv::Instruction& load = analysis_.at(place);
    if (load.op() != spv::OpLoad || builtin_of(analysis_, load[3]) != uint32_t{which}) continue;
    if (const Words indices = spirv::path_of(analysis_.module, load[3]).indices; !indices.empty()) {
      if (analysis_.types.value(indices[0]).value_or(axis) == axis) values.push_back(load[2]);
      continue;
    }
    for (const spirv::Instruction& use : users.of(load[2])) {
      const bool is_shuffle = use.op() == spv::OpVectorShuffle && use[3] == use[4];
      if (!is_shuffle && use.op() != spv::OpCompositeExtract)
        values.push_back(load[2]);
      else if (std::ranges::any_of(use.from(is_shuffle ? 5 : 4),
                                   [&](uint32_t index) { return index % 3 == axis; }))
        values.push_back(use[2]);
    }
  }
  return values;
}

// The target of the branch through which every way to `block` leads, if there is one.
std::optional<size_t> Dependence::side_of(size_t branch, size_t block) const {
  for (const uint32_t id : analysis_.flow.blocks()[branch].targets)
    if (const size_t target = analysis_.flow.index_of(id);
        dominators_.predecessors(target).size() == 1 && dominators_.dominates(target, block))
      return target;
  return std::nullopt;
}

Words Dependence::unpredictable_values() const {
  Words values;
  for (const size_t place : analysis_.reachable_places())
    if (const spirv::Instruction& one = analysis_.at(place);
        one.name().starts_with("OpAtomic") || one.op() == spv::OpReadClockKHR ||
        is_subgroup_operation(analysis_.module, one) || one.is_matrix_operation())
      values.push_back(one.result_id());
  return values;
}

// Whether a way leads from the block back to it, within its function.
bool Dependence::can_repeat(size_t branch) const {
  std::set<size_t> seen;
  for (std::vector<size_t> pending{branch}; !pending.empty();) {
    const size_t block = pending.back();
    pending.pop_back();
    for (const size_t from : dominators_.predecessors(block))
      if (seen.insert(from).second) pending.push_back(from);
  }
  return seen.contains(branch);
}

// Adds what gets one value or another, depending on the way that the branch takes. What lives on
// one side only is seen only by invocations that have all taken that side. That is not so for a
// variable that keeps its value until the branch runs again.
void Dependence::add_chosen_values(size_t branch, Words& chosen) const {
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  std::vector<size_t> region = regions_.region_of(branch);
  const bool repeats = can_repeat(branch);
  for (const size_t i : region) {
    const std::optional<size_t> side = repeats ? std::nullopt : side_of(branch, i);
    const auto is_on_side = [&](size_t block) { return dominators_.dominates(*side, block); };
    for (size_t place = blocks[i].label; place <= blocks[i].terminator; ++place) {
      const spirv::Instruction& instruction = analysis_.at(place);
      if (instruction.op() == spv::OpReturnValue) chosen.push_back(blocks[i].function);
      if (instruction.op() == spv::OpFunctionCall)
        chosen.insert(chosen.end(), stored_in_callees_.begin(), stored_in_callees_.end());
      for (const uint32_t pointer : written_pointers(analysis_.module, instruction))
        if (const uint32_t variable = local_variable_of(pointer);
            variable != 0 &&
            (!side || analysis_.module.definition(variable).op() != spv::OpVariable ||
             (analysis_.module.definition(variable)[3] != spv::StorageClassFunction &&
              blocks[i].function != analysis_.entry_function()) ||
             !std::ranges::all_of(blocks_of_variable_.at(variable), is_on_side)))
          chosen.push_back(variable);
    }
  }
  region.push_back(branch);
  for (const size_t from : region)
    for (const uint32_t id : blocks[from].targets)
      if (const size_t i = analysis_.flow.index_of(id); !side_of(branch, i))
        for (size_t place = blocks[i].label; place < blocks[i].tail; ++place)
          if (analysis_.at(place).op() == spv::OpPhi) chosen.push_back(analysis_.at(place)[2]);
}

spirv::IdSet Dependence::on(Words sources) const {
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  std::vector<bool> is_done(blocks.size());
  while (true) {
    spirv::IdSet found = flow_.after(sources);
    const size_t known = sources.size();
    for (size_t i = 0; i < blocks.size(); ++i)
      if (!is_done[i] && regions_.branches(i) &&
          found.contains(analysis_.at(blocks[i].terminator)[1])) {
        is_done[i] = true;
        add_chosen_values(i, sources);
      }
    if (sources.size() == known) return found;
  }
}

bool Dependence::any_depends_on(const Words& values, Words sources) const {
  const spirv::IdSet differing = on(std::move(sources));
  return std::ranges::any_of(values, [&](uint32_t id) { return differing.contains(id); });
}

std::optional<size_t> Dependence::find_split_before_barrier() const {
  Words sources = unpredictable_values();
  for (const size_t place : analysis_.reachable_places()) {
    const spirv::Instruction& one = analysis_.at(place);
    const std::optional<uint32_t> builtin =
        one.op() == spv::OpLoad ? builtin_of(analysis_, one[3]) : std::nullopt;
    if (builtin && !is_same_in_workgroup(*builtin)) sources.push_back(one[2]);
  }
  const spirv::IdSet differing = on(sources);
  const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
  for (size_t i = 0; i < blocks.size(); ++i)
    if (regions_.branches(i) && differing.contains(analysis_.at(blocks[i].terminator)[1]) &&
        regions_.decides(i) == Together::kWorkgroup)
      return blocks[i].terminator;
  return std::nullopt;
}

}  // namespace vkr
