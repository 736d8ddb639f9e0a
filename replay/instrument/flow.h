// A module's blocks, how they lead to each other, and their lines of source.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "common/spirv/types.h"

namespace vkr::spirv {

struct SourceLine {
  std::string file;
  uint32_t line = 0;  // 0 if it is not known.

  bool operator==(const SourceLine&) const = default;
  bool operator<(const SourceLine& other) const {
    return std::tie(file, line) < std::tie(other.file, other.line);
  }
};

// Places are indices into Module::instructions().
struct Block {
  uint32_t id = 0;
  uint32_t function = 0;
  size_t label = 0;
  size_t tail = 0;  // The merge instruction, or else the terminator.
  size_t terminator = 0;
  // The true and the false side; or a switch's distinct targets, the default first.
  std::vector<uint32_t> targets;
  bool is_entry = false;
  bool chooses = false;
};

struct SwitchCase {
  Words literal;
  uint32_t target = 0;
};
std::vector<SwitchCase> cases_of(const Module& module, const Instruction& choice);

class Flow {
 public:
  Flow(const Module& module, const std::string& entry_point);

  // Of the functions that the entry point can reach, in the module's order.
  const std::vector<Block>& blocks() const { return blocks_; }
  size_t index_of(uint32_t block) const;
  // Whether a cooperative-matrix instruction calls it, however often and on whichever invocations
  // the driver likes. Subgroup operations are not allowed there.
  bool is_callback(uint32_t function) const { return callbacks_.contains(function); }
  // The last line that was given before that place in its function.
  const SourceLine& line_at(size_t place) const;
  // Whether the instruction only gives a line.
  bool is_line(size_t place) const { return line_starts_.contains(place); }
  bool has_lines() const;
  // For each block: false if constants decide that nothing reaches it.
  std::vector<bool> reachable(const Types& types) const;

 private:
  void read_line(size_t place);
  void close(Block& block) const;

  const Module& module_;
  uint32_t entry_;
  std::vector<Block> blocks_;
  std::map<uint32_t, size_t> indices_;  // By the id of a block, or of the function that it starts.
  std::set<uint32_t> callbacks_;
  std::map<size_t, SourceLine> line_starts_;
};

}  // namespace vkr::spirv
