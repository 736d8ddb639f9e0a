// Inserts, replaces and removes instructions of a SPIR-V module.
#pragma once

#include <map>

#include "common/spirv/module.h"

namespace vkr::spirv {

// Encodes an instruction from its opcode and operands.
Words instruction(uint32_t op, const Words& operands);
// Encodes a literal string, with its terminating zero.
Words string_words(const std::string& text);

// Collects changes to a module, and then writes the module out with all other instructions
// unchanged. A `place` is an index into Module::instructions().
class Editor {
 public:
  explicit Editor(const Module& module) : module_(module), id_bound_(module.id_bound()) {}

  uint32_t new_id() { return id_bound_++; }
  // Several insertions at the same place appear in the order of the calls.
  void insert_before(size_t place, const Words& words);
  void insert_after(size_t place, const Words& words) { insert_before(place + 1, words); }
  // Replacing an instruction with no words removes it. Throws if that would undo an earlier change.
  void replace(size_t place, Words words);
  // The instruction with the changes so far, for changing one more operand.
  Words& amend(size_t place);

  Words finish() const;

 private:
  const Module& module_;
  uint32_t id_bound_;
  std::map<size_t, Words> insertions_;
  std::map<size_t, Words> replacements_;
};

}  // namespace vkr::spirv
