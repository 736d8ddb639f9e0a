#include "common/spirv/instruction.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr::spirv {
namespace {

// A layout has a letter for each operand. Operands at the end may be absent.
//   T, R, i, ?   as in WordKind
//   n            a literal of one word
//   s            a string
//   o            an opcode, which the operands of that instruction follow
//   A, I, L...   a mask, which the operands of its bits follow, from the lowest bit up
//   *            the letters after it repeat to the instruction's end
constexpr const char* kUnknownLayout = "*?";

struct Opcode {
  uint32_t value;
  const char* layout;
  const char* name;
  bool is_from_extension;
};

struct MaskBit {
  char mask;
  uint32_t bit;
  const char* layout;
};

#include "common/vulkan/generated/spirv_grammar.inc"

const Opcode& opcode_of(uint32_t op) {
  static constexpr Opcode kUnknown{0, kUnknownLayout, "", true};
  const Opcode* found = std::ranges::lower_bound(kOpcodes, op, {}, &Opcode::value);
  return found != std::end(kOpcodes) && found->value == op ? *found : kUnknown;
}

const char* layout_of_bit(char mask, uint32_t bit) {
  for (const MaskBit& row : kMaskBits)
    if (row.mask == mask && row.bit == bit) return row.layout;
  return kUnknownLayout;
}

// Applies the layout to the words that `kinds` does not cover yet.
void append_kinds(const Instruction& instruction, std::string_view layout, std::string& kinds) {
  for (size_t at = 0; kinds.size() < instruction.size(); ++at) {
    if (at == layout.size()) at = layout.find('*');
    if (at == std::string_view::npos) return;
    const char kind = layout[at];
    const uint32_t word = instruction[kinds.size()];
    if (kind == 's')
      kinds.append(instruction.string(kinds.size()).size() / 4 + 1, kind);
    else if (kind != '*')
      kinds += kind;
    if (kind == 'o') {
      const std::string_view inner = opcode_of(word).layout;
      const bool is_valid = inner.starts_with("TR") && word != spv::OpSpecConstantOp;
      append_kinds(instruction, is_valid ? inner.substr(2) : kUnknownLayout, kinds);
    } else if (kind >= 'A' && kind <= 'Z' && kind != kResultTypeWord && kind != kResultWord) {
      for (uint32_t bits = word; bits != 0; bits &= bits - 1)
        append_kinds(instruction, layout_of_bit(kind, bits & (0 - bits)), kinds);
    }
  }
}

}  // namespace

Instruction::Instruction(std::span<const uint32_t> words)
    : words_(words), layout_(opcode_of(op()).layout) {}

std::string Instruction::string(size_t index) const {
  const std::span<const uint32_t> rest = from(index);
  const ByteView bytes = bytes_at(rest.data(), rest.size_bytes());
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

bool Instruction::is_known() const { return !std::string_view(layout_).ends_with(kUnknownWord); }

bool Instruction::is_from_extension() const { return opcode_of(op()).is_from_extension; }

std::string_view Instruction::name() const { return opcode_of(op()).name; }

std::string Instruction::text() const {
  return is_known() ? std::string(name()) : strf("an instruction with the opcode {}", op());
}

std::string Instruction::word_kinds() const {
  std::string kinds(1, 'n');
  append_kinds(*this, layout_, kinds);
  kinds.resize(size(), kUnknownWord);
  return kinds;
}

Words Instruction::id_operands() const {
  const std::string kinds = word_kinds();
  Words ids;
  for (size_t word = 1; word < size(); ++word)
    if (kinds[word] == kIdWord || kinds[word] == kUnknownWord) ids.push_back(words_[word]);
  return ids;
}

}  // namespace vkr::spirv
