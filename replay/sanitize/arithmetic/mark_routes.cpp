#include "replay/sanitize/arithmetic/mark_routes.h"

namespace vkr {
namespace {

constexpr size_t kMaxChainedPointers = 256;

std::unordered_set<uint32_t> nodes_reached(const std::unordered_map<uint32_t, Words>& edges,
                                           Words pending) {
  std::unordered_set<uint32_t> seen;
  while (!pending.empty()) {
    const uint32_t node = pending.back();
    pending.pop_back();
    if (node == 0 || !seen.insert(node).second) continue;
    if (const auto found = edges.find(node); found != edges.end())
      pending.insert(pending.end(), found->second.begin(), found->second.end());
  }
  return seen;
}

}  // namespace

MarkRoutes::MarkRoutes(const Analysis& analysis, const OriginRules& rules)
    : analysis_(analysis), rules_(rules), uses_(rules.harmful_uses()) {
  Words* of_function = nullptr;
  for (const spirv::Instruction& instruction : analysis.module.instructions()) {
    if (instruction.op() == spv::OpFunction) of_function = &parameters_[instruction[2]];
    if (instruction.op() == spv::OpFunctionParameter && of_function != nullptr)
      of_function->push_back(instruction[2]);
  }
  const std::vector<bool> reachable = analysis.flow.reachable(analysis.types);
  for (size_t i = 0; i < reachable.size(); ++i) {
    const spirv::Block& block = analysis.flow.blocks()[i];
    if (!reachable[i] || analysis.flow.is_callback(block.function)) continue;
    for (size_t place = block.label; place <= block.terminator; ++place) {
      const Operation operation(analysis, place);
      link_operation(operation, block.function);
      if (rules.is_origin(operation)) origins_.push_back(place);
    }
  }
  Words used;
  for (const HarmfulUse& use : uses_)
    for (const uint32_t value : use.values) used.push_back(node_of(value));
  before_uses_ = nodes_reached(backward_, used);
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
  PointerTarget target{PointerTarget::kVariable, pointer};
  for (size_t depth = 0; depth < kMaxChainedPointers; ++depth) {
    if (rules_.tests.layout.is_cooperative(module.definition(analysis_.type_of(target.root))[3]))
      return {PointerTarget::kPool};
    const spirv::Instruction from = module.definition(target.root);
    if (from.op() == spv::OpVariable || from.op() == spv::OpFunctionParameter) return target;
    if (from.op() != spv::OpAccessChain && from.op() != spv::OpInBoundsAccessChain &&
        from.op() != spv::OpCopyObject)
      break;
    target.indices.insert(target.indices.begin(), from.from(4).begin(), from.from(4).end());
    target.root = from[3];
  }
  return {};
}

// A pointer stands for the memory that it points into.
uint32_t MarkRoutes::node_of(uint32_t id) const {
  if (rules_.tests.layout.is_cooperative(analysis_.type_of(id))) return kPoolNode;
  if (!is_pointer(id)) return id;
  const PointerTarget target = target_of(id);
  return target.kind == PointerTarget::kPool ? kPoolNode : target.root;
}

void MarkRoutes::link(uint32_t from, uint32_t to) {
  from = node_of(from);
  to = node_of(to);
  if (from == 0 || to == 0) return;
  forward_[from].push_back(to);
  backward_[to].push_back(from);
}

void MarkRoutes::link_operation(const Operation& operation, uint32_t function) {
  const spirv::Instruction& instruction = operation.instruction;
  if (operation.is({spv::OpStore, spv::OpCopyMemory})) link(instruction[2], instruction[1]);
  if (operation.op == spv::OpLoad) link(instruction[3], operation.result);
  if (operation.op == spv::OpReturnValue) link(instruction[1], function);
  if (operation.op == spv::OpFunctionCall) {
    link(instruction[3], operation.result);
    const Words& all = parameters(instruction[3]);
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
  std::unordered_set<uint32_t> nodes = nodes_reached(forward_, results);
  std::erase_if(nodes, [&](uint32_t node) { return !before_uses_.contains(node); });
  return nodes;
}

}  // namespace vkr
