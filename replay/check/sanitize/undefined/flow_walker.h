// The rules for the uses of undefined values, and for the instructions that access memory.
#pragma once

#include "replay/check/sanitize/undefined/memory.h"
#include "replay/check/sanitize/undefined/rules.h"

namespace vkr::undefined {

class FlowWalker : public Rules {
 public:
  FlowWalker(Graph& graph, Memory& memory, ScalarTests& tests);

  std::set<std::string> notes;  // As CheckOutcome::not_checked.

 protected:
  void branch_on(uint32_t condition) override { graph_.use(read(condition), "a branch"); }
  void visit(const Operation& operation) override;
  // The shadow is written to a buffer or an image, by the instruction that the graph is at.
  virtual void output(const Shadow& shadow, const std::string& text) { graph_.use(shadow, text); }
  // `word` is that of the pointer in the instruction.
  virtual void store(const spirv::Instruction& one, size_t word, const Shadow& shadow);
  void use_in_doubt(const Shadow& shadow, const std::string& text);

  Memory& memory_;

 private:
  void enter_function(uint32_t function) override;
  void lose(const spirv::Instruction& one);
  bool is_in_current_block(uint32_t id) const;
  void write_image(const spirv::Instruction& write);
  Shadow load(uint32_t pointer);
  bool is_in_matrix(uint32_t pointer) const;
  void access(const spirv::Instruction& one);
  void update_atomically(const spirv::Instruction& atomic);
  void access_matrix(const spirv::Instruction& one);

  std::map<std::pair<size_t, size_t>, AccessPath> accesses_;  // By place and word.
};

}  // namespace vkr::undefined
