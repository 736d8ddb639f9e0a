// The control-flow graph of a SPIR-V module, and the source line of each instruction.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "common/spirv/types.h"
#include "replay/spirv/analysis/id_graph.h"

namespace vkr::spirv {

struct SourceLine {
  std::string file;
  // The line number, or 0 if it is not known.
  uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
  bool operator<(const SourceLine& other) const {
    return std::tie(file, line) < std::tie(other.file, other.line);
  }
};

// A basic block. `label`, `tail` and `terminator` are indices into Module::instructions().
struct Block {
  uint32_t id = 0;
  // The id of the function that contains the block.
  uint32_t function = 0;
  size_t label = 0;
  // The block's merge instruction, or its terminator if it has none. Added code must go before it.
  size_t tail = 0;
  size_t terminator = 0;
  // The ids of the successors. A conditional branch has the true target and then the false one. A
  // switch has its default and then its other distinct targets.
  std::vector<uint32_t> targets;
  // True for the first block of a function.
  bool is_entry = false;
  // True if the block ends in a conditional branch, or in a switch with more than one target.
  bool is_conditional = false;
};

struct SwitchCase {
  Words literal;
  uint32_t target = 0;
};
std::vector<SwitchCase> cases_of(const Module& module, const Instruction& choice);

class Flow {
 public:
  Flow(const Module& module, const std::string& entry_point);

  // The blocks of all functions that the entry point can reach, in the module's order.
  const std::vector<Block>& blocks() const { return blocks_; }
  // Takes the id of a block, or of a function for its first block. Throws if there is no such
  // block.
  size_t index_of(uint32_t block) const;
  // Whether the function is called by a cooperative-matrix instruction, directly or not. The driver
  // decides how often such a function runs and on which invocations, so subgroup operations are not
  // allowed in it.
  bool is_callback(uint32_t function) const { return callbacks_.contains(function); }
  // The source line that was last declared before that instruction, within its function.
  const SourceLine& line_at(size_t place) const;
  // Whether the instruction only sets or clears the current source line.
  bool is_line(size_t place) const { return line_starts_.contains(place); }
  bool has_lines() const;
  // The block's targets, or only the one that a constant condition chooses.
  Words possible_targets(const Block& block, const Types& types) const;
  // Returns a flag for each block, which is false if constant conditions make it unreachable.
  std::vector<bool> reachable(const Types& types) const;

 private:
  void read_line(size_t place);
  void finish_block(Block& block) const;

  const Module& module_;
  uint32_t entry_;
  std::vector<Block> blocks_;
  // Indices into `blocks_`, by the id of a block or of the function that it starts.
  std::map<uint32_t, size_t> indices_;
  IdSet callbacks_;
  std::map<size_t, SourceLine> line_starts_;
};

}  // namespace vkr::spirv
