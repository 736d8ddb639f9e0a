#include "replay/spirv/removals.h"

#include <algorithm>
#include <bit>

#include "replay/spirv/additions.h"
#include "replay/spirv/editor.h"

namespace vkr::spirv {
namespace {

// Khronos gives out the enumerants from this value on to extensions.
constexpr uint32_t kFirstOfExtensions = 4096;

// SPV_NV_cooperative_matrix_decode_vector lets a tensor load name a second function, which decodes
// several elements at once. The function for one element must be there too, and gives equal values.
constexpr const char* kDecodeVectorExtension = "SPV_NV_cooperative_matrix_decode_vector";
constexpr uint32_t kDecodeVectorCapability = 5447;
constexpr uint32_t kDecodeVectorOperand = 4;

size_t tensor_mask_index(const Instruction& load) {
  return load.word_kinds().find(kTensorAddressingMask);
}

// Returns the removal that would change this instruction, if there is one.
std::optional<Removal> removal_of(const Instruction& instruction) {
  const uint32_t op = instruction.op();
  const auto by_enumerant = [&](size_t index) -> std::optional<Removal> {
    if (instruction[index] < kFirstOfExtensions) return std::nullopt;
    return Removal{op, {instruction[index]}};
  };
  switch (op) {
    case spv::OpCapability:
    case spv::OpExtension:
      return Removal{op, {instruction.from(1).begin(), instruction.from(1).end()}};
    case spv::OpExecutionMode:
    case spv::OpExecutionModeId:
    case spv::OpDecorate:
    case spv::OpDecorateId:
      return by_enumerant(2);
    case spv::OpMemberDecorate:
      return by_enumerant(3);
    case kCooperativeMatrixLoadTensor:
      if ((instruction[tensor_mask_index(instruction)] & kDecodeVectorOperand) == 0)
        return std::nullopt;
      return Removal{op, {kDecodeVectorOperand}};
    default:
      if (!instruction.is_from_extension() || instruction.result_id() != 0) return std::nullopt;
      return Removal{op, {}};
  }
}

// Each bit of the mask has one operand, and the operands follow in the order of the bits.
Words without_tensor_operand(const Instruction& load, uint32_t bit) {
  const size_t mask = tensor_mask_index(load);
  const size_t operand = mask + 1 + std::popcount(load[mask] & (bit - 1));
  Words words = load.copy();
  if (operand >= words.size()) return words;
  words[mask] &= ~bit;
  words.erase(words.begin() + static_cast<ptrdiff_t>(operand));
  words[0] -= 1U << spv::WordCountShift;
  return words;
}

bool is_declaration(const Removal& removal) {
  return removal.opcode == spv::OpCapability || removal.opcode == spv::OpExtension;
}

bool keeps_meaning(const Removal& removal) {
  if (removal.opcode == spv::OpExtension)
    return Instruction(removal.which).string(0) == kDecodeVectorExtension;
  return removal == Removal{spv::OpCapability, {kDecodeVectorCapability}} ||
         removal == Removal{kCooperativeMatrixLoadTensor, {kDecodeVectorOperand}};
}

}  // namespace

Removals find_removals(const Words& captured, const Words& compiled) {
  const Module before(compiled, "the compiled shader");
  const Module after(captured, "the captured shader");
  Removals removals;
  for (const Instruction& instruction : before.instructions())
    if (const auto removal = removal_of(instruction)) removals.insert(*removal);
  for (const Instruction& instruction : after.instructions())
    if (const auto removal = removal_of(instruction)) removals.erase(*removal);
  if (std::ranges::none_of(removals, is_declaration)) return {};
  if (!same_code(captured, apply_removals(compiled, removals)))
    std::erase_if(removals, [](const Removal& removal) { return !keeps_meaning(removal); });
  return removals;
}

bool keep_meaning(const Removals& removals) { return std::ranges::all_of(removals, keeps_meaning); }

Words apply_removals(const Words& words, const Removals& removals) {
  if (removals.empty()) return words;
  const Module module(words, "the shader");
  Editor editor(module);
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    const Instruction& instruction = module.instructions()[place];
    const std::optional<Removal> removal = removal_of(instruction);
    if (!removal || !removals.contains(*removal)) continue;
    editor.replace(place, instruction.op() == kCooperativeMatrixLoadTensor
                              ? without_tensor_operand(instruction, removal->which[0])
                              : Words());
  }
  return editor.finish();
}

}  // namespace vkr::spirv
