// Follows GivenOrigins to the output.
//
// A branch or an index is no use by itself here, since a shader may still drop what comes of it. It
// passes its shadow on to the values that it chooses.
#pragma once

#include "replay/check/sanitize/undefined/flow_walker.h"
#include "replay/check/sanitize/undefined/given_origins.h"
#include "replay/spirv/analysis/branch_regions.h"
#include "replay/spirv/analysis/dominators.h"

namespace vkr::undefined {

class GivenWalker : public FlowWalker {
 public:
  GivenWalker(Graph& graph, Memory& memory, ScalarTests& tests, const GivenOrigins& given)
      : FlowWalker(graph, memory, tests),
        given_(given),
        regions_(analysis_),
        dominators_(analysis_.flow) {}

 private:
  // An `if` or a `switch` whose ways all meet again in its merge block.
  struct Selection {
    Node condition = kDefined;
    std::set<uint32_t> variables;  // Those that any of its ways writes.
  };

  void enter_block(const spirv::Block& block) override;
  void branch_on(uint32_t condition) override;
  void visit(const Operation& operation) override;
  void output(const Shadow& shadow, const std::string& text) override;
  void store(const spirv::Instruction& one, size_t word, const Shadow& shadow) override;

  Shadow with(Shadow shadow, Node node);
  // Returns false if the block has an effect besides writing those variables.
  bool add_written_variables(size_t block, std::set<uint32_t>& variables) const;
  void drop_unused_operands(const Operation& operation);
  void start_origins(const Operation& operation);

  const GivenOrigins& given_;
  const BranchRegions regions_;
  const spirv::Dominators dominators_;
  // These three count blocks as Flow::blocks() does.
  size_t block_ = 0;
  std::map<size_t, Shadow> conditions_;     // Of the branches that decide whether a block runs.
  std::map<size_t, Selection> selections_;  // By merge block.
  std::map<uint32_t, Node> indices_;        // For each pointer, the node of all its indices.
  Node accessed_at_ = kDefined;             // The same for the pointers of the present instruction.
};

}  // namespace vkr::undefined
