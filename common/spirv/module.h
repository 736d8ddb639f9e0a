// Splits a SPIR-V module into instructions, and indexes its definitions, names and decorations. It
// also opens modules that are newer than the grammar.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/spirv/instruction.h"

namespace vkr::spirv {

constexpr size_t kHeaderWords = 5;

// Converts bytes to words, after checking their size and magic number. `source` names the bytes in
// errors.
Words words_from(ByteView bytes, const std::string& source);

// A parsed module. It refers to the words that it was made from, which must outlive it.
class Module {
 public:
  Module(std::span<const uint32_t> words, std::string source);

  const std::string& source() const { return source_; }
  std::span<const uint32_t> header() const { return words_.first(kHeaderWords); }
  uint32_t version() const { return words_[1]; }
  uint32_t id_bound() const { return words_[3]; }
  const std::vector<Instruction>& instructions() const { return instructions_; }

  // Returns the instruction that defines `id`, or an empty instruction (OpNop) if there is none.
  Instruction definition(uint32_t id) const;
  uint32_t type_of(uint32_t id) const { return definition(id).result_type(); }
  // The type that a pointer points to.
  uint32_t pointee_of(uint32_t pointer) const { return definition(type_of(pointer))[3]; }
  const Words& parameters(uint32_t function) const;
  // The instruction's number in GLSL.std.450, or 0 if it is not of that set.
  uint32_t glsl_function(const Instruction& instruction) const;
  // Whether an instruction in a function is only debug information, or has no effect otherwise.
  bool is_non_semantic(const Instruction& instruction) const;
  // Instruction::id_operands(), or none for a non-semantic instruction.
  Words used_ids(const Instruction& instruction) const {
    return is_non_semantic(instruction) ? Words() : instruction.id_operands();
  }
  std::string name(uint32_t id, uint32_t member = kNoMember) const;
  // Returns the decoration's first operand, or 0 if it has no operand. Returns nothing if the
  // decoration is absent.
  std::optional<uint32_t> decoration(uint32_t id, uint32_t kind, uint32_t member = kNoMember) const;
  // Returns the OpEntryPoint of the compute shader with that name. Throws if there is none.
  Instruction entry_point(const std::string& name) const;

  static constexpr uint32_t kNoMember = UINT32_MAX;

 private:
  void refine_layout(Instruction& instruction) const;
  void index(const Instruction& instruction);
  static uint64_t key(uint32_t id, uint32_t member) { return uint64_t{id} << 32 | member; }

  std::span<const uint32_t> words_;
  std::string source_;
  std::vector<Instruction> instructions_;
  std::unordered_map<uint32_t, Instruction> definitions_;
  std::unordered_map<uint32_t, Words> parameters_;
  std::unordered_map<uint64_t, std::string> names_;
  std::unordered_map<uint64_t, std::unordered_map<uint32_t, uint32_t>> decorations_;
};

// Scans only the instructions before the first function. It accepts any words, and never throws.
bool has_compute_entry_point(std::span<const uint32_t> words);

}  // namespace vkr::spirv
