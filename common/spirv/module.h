// Splits a SPIR-V module into instructions, and indexes its definitions, names and decorations. It
// needs no grammar, so it also opens modules that are newer than the SPIR-V headers.
#pragma once

#include <optional>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/bytes.h"

namespace vkr::spirv {

// Opcodes that Debian 12's SPIRV-Headers do not have.
enum NewerOp : uint32_t {
  kTypeUntypedPointer = 4417,
  kUntypedVariable = 4418,
  kTypeCooperativeMatrix = 4456,
  kCooperativeMatrixLoad = 4457,
  kCooperativeMatrixStore = 4458,
  kCooperativeMatrixMulAdd = 4459,
  kCooperativeMatrixLength = 4460,
  kCooperativeMatrixConvertUse = 5293,
  kCooperativeMatrixReduce = 5366,
  kCooperativeMatrixLoadTensor = 5367,
  kCooperativeMatrixStoreTensor = 5368,
  kCooperativeMatrixPerElement = 5369,
  kCooperativeMatrixTranspose = 5390,
};

// Whether the instruction is one of SPV_NV_cooperative_matrix2 that has a matrix as its result.
constexpr bool makes_nv_matrix(uint32_t op) {
  return op == kCooperativeMatrixConvertUse || op == kCooperativeMatrixReduce ||
         op == kCooperativeMatrixLoadTensor || op == kCooperativeMatrixPerElement ||
         op == kCooperativeMatrixTranspose;
}

constexpr size_t kHeaderWords = 5;

// Converts bytes to words, after checking their size and magic number. `source` names the bytes in
// errors.
Words words_from(ByteView bytes, const std::string& source);

// A view of one instruction. Word 0 holds the opcode, and words past the end read as 0.
class Instruction {
 public:
  Instruction() = default;
  explicit Instruction(std::span<const uint32_t> words) : words_(words) {}

  uint32_t op() const { return (*this)[0] & spv::OpCodeMask; }
  uint32_t operator[](size_t index) const { return index < words_.size() ? words_[index] : 0; }
  size_t size() const { return words_.size(); }
  std::span<const uint32_t> from(size_t index) const {
    return words_.subspan(index < size() ? index : size());
  }
  Words copy() const { return {words_.begin(), words_.end()}; }
  // Returns the literal string that starts at word `index`.
  std::string string(size_t index) const;
  // These return 0 if the instruction has no such operand, or if its opcode is unknown.
  uint32_t result_id() const;
  uint32_t result_type() const;

 private:
  std::span<const uint32_t> words_;
};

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
  std::string name(uint32_t id, uint32_t member = kNoMember) const;
  // Returns the decoration's first operand, or 0 if it has no operand. Returns nothing if the
  // decoration is absent.
  std::optional<uint32_t> decoration(uint32_t id, uint32_t kind, uint32_t member = kNoMember) const;
  // Returns the OpEntryPoint of the compute shader with that name. Throws if there is none.
  Instruction entry_point(const std::string& name) const;

  static constexpr uint32_t kNoMember = UINT32_MAX;

 private:
  void index(const Instruction& instruction);
  static uint64_t key(uint32_t id, uint32_t member) { return uint64_t{id} << 32 | member; }

  std::span<const uint32_t> words_;
  std::string source_;
  std::vector<Instruction> instructions_;
  std::unordered_map<uint32_t, Instruction> definitions_;
  std::unordered_map<uint64_t, std::string> names_;
  std::unordered_map<uint64_t, std::unordered_map<uint32_t, uint32_t>> decorations_;
};

// Scans only the instructions before the first function. It accepts any words, and never throws.
bool has_compute_entry_point(std::span<const uint32_t> words);

}  // namespace vkr::spirv
