// One SPIR-V instruction, and what the grammar says about its words.
#pragma once

#include <spirv/unified1/spirv.hpp>
#include <string>
#include <string_view>

#include "common/base/bytes.h"

namespace vkr::spirv {

// Names for opcodes that Debian 12's SPIRV-Headers do not have.
enum NewerOp : uint32_t {
  kTypeUntypedPointer = 4417,
  kUntypedVariable = 4418,
  kFma = 4427,
  kTypeCooperativeMatrix = 4456,
  kCooperativeMatrixLoad = 4457,
  kCooperativeMatrixStore = 4458,
  kCooperativeMatrixMulAdd = 4459,
  kCooperativeMatrixLength = 4460,
  kCompositeConstructReplicate = 4463,
  kCooperativeMatrixConvertUse = 5293,
  kCooperativeMatrixReduce = 5366,
  kCooperativeMatrixLoadTensor = 5367,
  kCooperativeMatrixStoreTensor = 5368,
  kCooperativeMatrixPerElement = 5369,
  kCooperativeMatrixTranspose = 5390,
  kFDot2MixAcc32 = 6916,
  kFDot2MixAcc16 = 6917,
  kFDot4MixAcc32 = 6918,
};

// The dot products of SPV_VALVE_mixed_float_dot_product: two vectors, and a scalar that is added.
constexpr bool is_mixed_dot(uint32_t op) {
  return op == kFDot2MixAcc32 || op == kFDot2MixAcc16 || op == kFDot4MixAcc32;
}

// Values of Instruction::word_kinds(). Every other value stands for a literal.
enum WordKind : char {
  kResultTypeWord = 'T',
  kResultWord = 'R',
  kIdWord = 'i',
  kUnknownWord = '?',  // It is newer than the grammar, and may be an id or a literal.
  kTensorAddressingMask = 'A',
};

// A view of one instruction. Word 0 holds the opcode, and words past the end read as 0.
class Instruction {
 public:
  Instruction() = default;
  explicit Instruction(std::span<const uint32_t> words);

  uint32_t op() const { return (*this)[0] & spv::OpCodeMask; }
  uint32_t operator[](size_t index) const { return index < words_.size() ? words_[index] : 0; }
  size_t size() const { return words_.size(); }
  std::span<const uint32_t> from(size_t index) const {
    return words_.subspan(index < size() ? index : size());
  }
  Words copy() const { return {words_.begin(), words_.end()}; }
  // Returns the literal string that starts at word `index`.
  std::string string(size_t index) const;

  // Whether the grammar has the opcode.
  bool is_known() const;
  bool is_from_extension() const;
  // Such as "OpFAdd". It is empty if the opcode is not known.
  std::string_view name() const;
  // Whether all invocations of a cooperative matrix's scope must execute it together.
  bool is_matrix_operation() const {
    return name().starts_with("OpCooperativeMatrix") &&
           !name().starts_with("OpCooperativeMatrixLength");
  }
  // The name, or else the number, for a message.
  std::string text() const;
  // These return 0 if the instruction has no such operand.
  uint32_t result_id() const { return layout_[0] == kResultWord ? (*this)[1] : typed_result(); }
  uint32_t result_type() const { return layout_[0] == kResultTypeWord ? (*this)[1] : 0; }
  // One WordKind for each word.
  std::string word_kinds() const;
  // The ids that it refers to, in order, without its result and the result's type. Each word that
  // the grammar does not explain is included.
  Words id_operands() const;

 private:
  friend class Module;  // It refines the layout where that depends on other instructions.

  uint32_t typed_result() const { return layout_[0] == kResultTypeWord ? (*this)[2] : 0; }

  std::span<const uint32_t> words_;
  const char* layout_ = "";
};

}  // namespace vkr::spirv
