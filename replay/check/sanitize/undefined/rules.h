// How the shadow of an instruction's result follows from the shadows of its operands, for the
// instructions that do not access memory.
#pragma once

#include "replay/check/sanitize/undefined/graph.h"

namespace vkr::undefined {

class Rules {
 public:
  // Also finds the module's undefined constants.
  Rules(Graph& graph, const Values& values);

  // The length of the shadow of a value of this type.
  uint32_t length_of(uint32_t type) const;
  void set(uint32_t id, Shadow shadow) { shadows_[id] = std::move(shadow); }
  // The shadow for an instruction that only copies the value, and for one that does more.
  Shadow copy(uint32_t id) const;
  Shadow read(uint32_t id);
  Shadow read_all(std::span<const uint32_t> ids);

  // Sets the shadow of the instruction's result. Returns false if there is no rule for it.
  bool apply(const spirv::Instruction& instruction);
  // Sets the shadow of `id`, which is one element of a cooperative matrix.
  void take_element(uint32_t id, Node matrix);
  // The shadow of a cooperative matrix after one element was set to `id`. Elements are nearly
  // always set in a loop over all of them, so the matrix's earlier shadow is dropped.
  Node matrix_with_element(uint32_t id);

 private:
  void add_constant(const spirv::Instruction& constant);
  Node fold_constant(const spirv::Instruction& operation);
  std::optional<Shadow> move(const spirv::Instruction& instruction);
  std::optional<Shadow> compute(const spirv::Instruction& instruction);
  std::optional<Shadow> compute_extended(const spirv::Instruction& instruction);
  std::optional<Shadow> exchange(const spirv::Instruction& instruction);
  bool selects_matrix_element(const spirv::Instruction& instruction) const;
  Shadow choose(const spirv::Instruction& instruction);
  Shadow by_component(const spirv::Instruction& instruction, std::span<const uint32_t> operands);
  Shadow arithmetic(const spirv::Instruction& instruction);
  Node operand_of_bit_operation(const spirv::Instruction& instruction, size_t word, Node node);
  Node unless_decided(const spirv::Instruction& instruction, uint32_t component, Node a, Node b);
  Shadow product(const spirv::Instruction& instruction);
  Shadow regroup(const Shadow& from, uint32_t type);
  Shadow mixed(uint32_t type, std::span<const uint32_t> operands);

  Graph& graph_;
  const Values& values_;
  Instrumenter& code_;
  std::unordered_map<uint32_t, Shadow> shadows_;
  // The matrix, for each value that is computed from one of its elements without a choice.
  std::unordered_map<uint32_t, Node> matrices_;
  std::set<uint32_t> or_operands_;
};

}  // namespace vkr::undefined
