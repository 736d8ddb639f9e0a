#include "replay/check/sanitize/arithmetic/mark_routes.h"

namespace vkr {

MarkRoutes::MarkRoutes(const Analysis& analysis, const OriginRules& rules)
    : analysis_(analysis), rules_(rules), uses_(rules.harmful_uses()) {
  for (size_t i = 0; i < analysis.reachable.size(); ++i) {
    const spirv::Block& block = analysis.flow.blocks()[i];
    if (!analysis.reachable[i] || analysis.flow.is_callback(block.function)) continue;
    for (size_t place = block.label; place <= block.terminator; ++place) {
      const Operation operation(analysis, place);
      link_operation(operation, block.function);
      if (rules.is_origin(operation)) origins_.push_back(place);
    }
  }
  Words used;
  for (const HarmfulUse& use : uses_)
    for (const uint32_t value : use.values) used.push_back(node_of(value));
  before_uses_ = graph_.before(used);
  std::erase_if(origins_, [&](size_t place) {
    const uint32_t result = analysis.at(place).result_id();
    return result != 0 && !before_uses_.contains(node_of(result));
  });
}

bool MarkRoutes::is_pointer(uint32_t id) const {
  return analysis_.module.definition(analysis_.type_of(id)).op() == spv::OpTypePointer;
}

PointerTarget MarkRoutes::target_of(uint32_t pointer) const {
  const spirv::Module& module = analysis_.module;
  const spirv::Instruction type = module.definition(analysis_.type_of(pointer));
  if (type[2] == spv::StorageClassWorkgroup) return {PointerTarget::kPool};
  if (type[2] != spv::StorageClassFunction && type[2] != spv::StorageClassPrivate) return {};
  auto [root, indices] = spirv::path_of(module, pointer);
  if (analysis_.layout.is_cooperative(type[3]) ||
      analysis_.layout.enters_matrix(module.pointee_of(root), indices))
    return {PointerTarget::kPool};
  const uint32_t op = module.definition(root).op();
  if (op != spv::OpVariable && op != spv::OpFunctionParameter) return {};
  return {PointerTarget::kVariable, root, std::move(indices)};
}

// A pointer stands for the memory that it points into.
uint32_t MarkRoutes::node_of(uint32_t id) const {
  if (analysis_.layout.is_cooperative_value(id)) return kPoolNode;
  if (!is_pointer(id)) return id;
  const PointerTarget target = target_of(id);
  return target.kind == PointerTarget::kPool ? kPoolNode : target.root;
}

void MarkRoutes::link_operation(const Operation& operation, uint32_t function) {
  const spirv::Instruction& instruction = operation.instruction;
  if (operation.is({spv::OpStore, spv::OpCopyMemory})) link(instruction[2], instruction[1]);
  if (operation.op == spv::OpLoad) link(instruction[3], operation.result);
  if (operation.op == spv::OpReturnValue) link(instruction[1], function);
  if (operation.op == spv::OpFunctionCall) {
    link(instruction[3], operation.result);
    const Words& all = analysis_.module.parameters(instruction[3]);
    for (size_t i = 0; i < all.size(); ++i) {
      link(instruction[4 + i], all[i]);
      if (is_pointer(all[i])) link(all[i], instruction[4 + i]);
    }
  }
  if (rules_.passes_marks(operation))
    for (const uint32_t operand : operation.operands) link(operand, operation.result);
}

std::unordered_set<uint32_t> MarkRoutes::nodes_after(const std::vector<size_t>& origins) const {
  Words results;
  for (const size_t place : origins) results.push_back(node_of(analysis_.at(place).result_id()));
  std::unordered_set<uint32_t> nodes = graph_.after(results);
  std::erase_if(nodes, [&](uint32_t node) { return !before_uses_.contains(node); });
  return nodes;
}

}  // namespace vkr
