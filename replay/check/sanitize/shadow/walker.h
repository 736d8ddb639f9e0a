// Walks a shader's instructions, and gives each value a shadow. It carries shadows through phis and
// calls itself. A check derives from it, and gives the rules for the other instructions.
#pragma once

#include "replay/check/sanitize/shadow/memory.h"
#include "replay/check/sanitize/shadow/operation.h"
#include "replay/instrument/value_scalars.h"

namespace vkr::shadow {

// Whether a cooperative-matrix instruction calls a function. Walker leaves such functions out.
bool has_callbacks(const Analysis& analysis);

class Walker {
 public:
  virtual ~Walker() = default;
  // Builds the graph for the code that can run.
  void walk();

 protected:
  Walker(Graph& graph, Memory& memory, ScalarTests& tests)
      : tests_(tests),
        code_(tests.code),
        analysis_(tests.analysis),
        graph_(graph),
        memory_(memory) {}

  // The graph is at the instruction when this is called. Phis, calls and terminators are left out.
  virtual void visit(const Operation& operation) = 0;
  virtual void enter_function(uint32_t /*function*/) {}
  // The graph is after the block's phis.
  virtual void enter_block(const spirv::Block& /*block*/) {}
  virtual void branch_on(uint32_t /*condition*/) {}
  // A node as an instruction sees it that does more than copy it.
  virtual Node read_node(Node node) { return node; }
  // The node of a component that OpVectorShuffle leaves undefined.
  virtual Node unset_node() { return kClean; }

  // The length of the shadow of a value of this type.
  uint32_t length_of(uint32_t type) const;
  void set(uint32_t id, Shadow shadow);
  // The shadow for an instruction that only copies the value, and for one that does more.
  Shadow copy(uint32_t id) const;
  Shadow read(uint32_t id);
  Shadow read_all(std::span<const uint32_t> ids);

  // The shadow of the result, for an instruction that Operation::only_moves().
  Shadow moved(const Operation& operation);
  // The node after a subgroup operation has handed over or combined the invocations' values.
  Node across_subgroup(const Operation& operation, Node node);
  // The node of an instruction that can be an origin itself. What it inherits takes precedence, so
  // that the first origin is the one that is reported. Words below `least_set` do not count.
  Node inherited_or(Node inherited, Node own, uint32_t least_set = 1);

  ScalarTests& tests_;
  Instrumenter& code_;
  const Analysis& analysis_;

 private:
  void walk_block(const spirv::Block& block);
  void add_phi(const spirv::Instruction& phi);
  void connect(const spirv::Instruction& phi, const Shadow& result);
  void call(const spirv::Instruction& one);
  Shadow chosen(const spirv::Instruction& instruction);

  Graph& graph_;
  Memory& memory_;
  std::unordered_map<uint32_t, Shadow> shadows_;
  std::vector<std::pair<spirv::Instruction, Shadow>> phis_;
};

}  // namespace vkr::shadow
