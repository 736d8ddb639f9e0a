// How the shadow of an instruction's result follows from the shadows of its operands, for the
// instructions that do not access memory.
#pragma once

#include "replay/check/sanitize/shadow/walker.h"
#include "replay/check/sanitize/undefined/graph.h"

namespace vkr::undefined {

using shadow::node_at;

class Rules : public shadow::Walker {
 protected:
  // Also finds the module's undefined constants.
  Rules(Graph& graph, shadow::Memory& memory, ScalarTests& tests);

  // Sets the shadow of the instruction's result. Returns false if there is no rule for it.
  bool apply(const Operation& operation);
  // Sets the shadow of `id`, which is one element of a cooperative matrix.
  void take_element(uint32_t id, Node matrix);
  // The shadow of a cooperative matrix after one element was set to `id`. Elements are nearly
  // always set in a loop over all of them, so the matrix's earlier shadow is dropped.
  Node matrix_with_element(uint32_t id);

  Graph& graph_;

 private:
  Node read_node(Node node) override { return graph_.read(node); }
  Node unset_node() override { return graph_.undefined_constant(UndefinedConstant::kUnset); }
  void add_constant(const spirv::Instruction& constant);
  Node fold_constant(const spirv::Instruction& operation);
  Shadow move(const Operation& operation);
  std::optional<Shadow> compute(const spirv::Instruction& instruction);
  std::optional<Shadow> compute_extended(const spirv::Instruction& instruction);
  std::optional<Shadow> exchange(const Operation& operation);
  bool selects_matrix_element(const spirv::Instruction& instruction) const;
  Shadow by_component(const spirv::Instruction& instruction, std::span<const uint32_t> operands);
  Shadow arithmetic(const spirv::Instruction& instruction);
  Node operand_of_bit_operation(const spirv::Instruction& instruction, size_t word, Node node);
  Node unless_decided(const spirv::Instruction& instruction, uint32_t component, Node a, Node b);
  Shadow product(const spirv::Instruction& instruction);
  Shadow regroup(const Shadow& from, uint32_t type);
  Shadow mixed(uint32_t type, std::span<const uint32_t> operands);

  // The matrix, for each value that is computed from one of its elements without a choice.
  std::unordered_map<uint32_t, Node> matrices_;
  std::set<uint32_t> or_operands_;
};

}  // namespace vkr::undefined
