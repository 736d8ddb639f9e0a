#include "replay/spirv/analysis/fixed_accesses.h"

#include <algorithm>

#include "common/spirv/pointers.h"
#include "replay/spirv/analysis/dependence.h"

namespace vkr {
namespace {

// The values that can differ between two dispatches with the same constants and the same grid.
Words values_from_memory(const Analysis& analysis, const Dependence& dependence) {
  const spirv::Module& module = analysis.module;
  Words values = dependence.unpredictable_values();
  for (const size_t place : analysis.reachable_places()) {
    const spirv::Instruction& one = analysis.at(place);
    if (one.op() == spv::OpArrayLength || one.name().starts_with("OpImage"))
      values.push_back(one.result_id());
    for (const spirv::MemoryOperand& operand : spirv::memory_operands(one)) {
      const uint32_t storage = module.definition(module.type_of(one[operand.word]))[2];
      if (operand.read && storage != spv::StorageClassInput &&
          storage != spv::StorageClassPushConstant && storage != spv::StorageClassFunction &&
          storage != spv::StorageClassPrivate)
        values.push_back(one.op() == spv::OpCopyMemory ? spirv::path_of(module, one[1]).root
                                                       : one.result_id());
    }
  }
  return values;
}

// For each block, whether one of the values decides if it runs.
std::vector<bool> blocks_chosen_by(const Analysis& analysis, const spirv::IdSet& values) {
  const BranchRegions regions(analysis);
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  std::vector<bool> is_chosen(blocks.size());
  bool chooses_calls = false;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (!regions.branches(i) || !values.contains(analysis.at(blocks[i].terminator)[1])) continue;
    for (const size_t inside : regions.region_of(i)) {
      is_chosen[inside] = true;
      for (size_t place = blocks[inside].label; place < blocks[inside].terminator; ++place)
        chooses_calls |= analysis.at(place).op() == spv::OpFunctionCall;
    }
  }
  const uint32_t entry = analysis.entry_function();
  for (size_t i = 0; i < blocks.size(); ++i)
    if ((chooses_calls && blocks[i].function != entry) ||
        analysis.flow.is_callback(blocks[i].function))
      is_chosen[i] = true;
  return is_chosen;
}

}  // namespace

std::map<std::pair<uint32_t, uint32_t>, FixedAccesses> find_fixed_accesses(const Shader& shader) {
  std::map<std::pair<uint32_t, uint32_t>, FixedAccesses> all;
  if (shader.interface.follows_device_addresses) return all;
  std::map<uint32_t, FixedAccesses*> by_variable;
  for (const spirv::Resource& resource : shader.interface.resources)
    if (resource.kind != spirv::Resource::kOther && resource.count == 1 &&
        !resource.access.escapes && !resource.access.measured)
      for (const uint32_t variable : resource.variables)
        by_variable[variable] = &all[{resource.set, resource.binding}];

  const Analysis analysis(shader);
  const Dependence dependence(analysis);
  const spirv::IdSet varying = dependence.on(values_from_memory(analysis, dependence));
  const std::vector<bool> is_chosen = blocks_chosen_by(analysis, varying);
  const spirv::Usage usage = spirv::find_usage(analysis.module, analysis.entry_function());
  const std::vector<spirv::Block>& blocks = analysis.flow.blocks();
  for (size_t i = 0; i < blocks.size(); ++i)
    for (size_t place = blocks[i].label; analysis.reachable[i] && place < blocks[i].terminator;
         ++place) {
      const spirv::Instruction& access = analysis.at(place);
      for (const spirv::MemoryOperand& operand : spirv::memory_operands(access)) {
        const auto root = usage.roots.find(access[operand.word]);
        if (root == usage.roots.end() || !by_variable.contains(root->second)) continue;
        const spirv::PointerPath path = spirv::path_of(analysis.module, access[operand.word]);
        // The other operands of a matrix's load or store say which bytes it accesses.
        if (!is_chosen[i] && path.root == root->second && !access.is_matrix_operation() &&
            std::ranges::none_of(path.indices, [&](uint32_t id) { return varying.contains(id); }))
          continue;
        by_variable[root->second]->reads &= !operand.read;
        by_variable[root->second]->writes &= !operand.written;
      }
    }
  return all;
}

}  // namespace vkr
