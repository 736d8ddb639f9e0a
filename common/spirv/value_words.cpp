#include "common/spirv/value_words.h"

namespace vkr::spirv {

uint64_t ValueWords::length_of(const Instruction& composite) const {
  if (composite.op() == spv::OpTypeStruct) return composite.from(2).size();
  return composite.op() == spv::OpTypeArray ? types_.value(composite[3]).value_or(0) : composite[3];
}

bool ValueWords::shares_words(const Instruction& composite) {
  constexpr uint64_t kMaxSeparateWords = 64;
  const uint64_t length = length_of(composite);
  return composite.op() != spv::OpTypeStruct &&
         (length == 0 || length > kMaxSeparateWords ||
          length * of(composite[2]).size() > kMaxSeparateWords);
}

const std::vector<ValueWords::Word>& ValueWords::of(uint32_t type) {
  // These bound the work for a hostile module.
  constexpr size_t kMaxWords = 4096;
  constexpr int kMaxDepth = 32;
  const auto [known, is_new] = known_.try_emplace(type);
  std::vector<Word>& result = known->second;
  if (!is_new || depth_ > kMaxDepth) return result;
  const Instruction declared = module_.definition(type);
  const uint32_t op = declared.op();
  if (op == spv::OpTypePointer && declared[2] == spv::StorageClassPhysicalStorageBuffer)
    return result = {{{0}, true, false}, {{4}, false, true}};
  if ((op == spv::OpTypeInt || op == spv::OpTypeFloat) && declared[2] == 64)
    return result = {{{0}}, {{4}}};
  if (op != spv::OpTypeStruct && op != spv::OpTypeArray && op != spv::OpTypeRuntimeArray &&
      op != spv::OpTypeVector && op != spv::OpTypeMatrix)
    return result = {Word()};
  ++depth_;
  std::vector<Word> words;
  const bool is_shared = shares_words(declared);
  for (uint64_t i = 0; i < (is_shared ? 1 : length_of(declared)) && words.size() < kMaxWords; ++i) {
    const Part one = part(type, is_shared ? Progression() : Progression{i, 0});
    for (const Word& word : of(one.type))
      words.push_back({one.in_memory + word.offsets, word.is_low, word.is_high});
  }
  --depth_;
  return result = std::move(words);
}

ValueWords::Part ValueWords::part(uint32_t composite, const Progression& index) {
  const Instruction declared = module_.definition(composite);
  const uint64_t length = length_of(declared);
  if (declared.op() == spv::OpTypeStruct) {
    if (index.first >= length) return {};
    Part member{declared[2 + index.first],
                {module_.decoration(composite, spv::DecorationOffset, index.first).value_or(0)}};
    for (size_t i = 0; i < index.first; ++i) member.in_words.first += of(declared[2 + i]).size();
    return member;
  }
  const uint32_t element = declared[2];
  const auto stride = module_.decoration(composite, spv::DecorationArrayStride);
  const bool is_shared = shares_words(declared);
  return {element, index.as_index(stride ? *stride : types_.size_bytes(element), length),
          index.as_index(is_shared ? 0 : of(element).size(), length), is_shared};
}

size_t ValueWords::first_word(uint32_t type, std::span<const uint32_t> indices) {
  size_t word = 0;
  for (const uint32_t index : indices) {
    const Part one = part(type, {index, 0});
    word += one.in_words.first;
    type = one.type;
  }
  return word;
}

std::vector<ValueWords::Move> ValueWords::moves_of(const Instruction& instruction) {
  const auto type_of = [&](uint32_t id) { return module_.definition(id).result_type(); };
  const size_t size = of(instruction[1]).size();
  const size_t first_size = of(type_of(instruction[3])).size();
  const size_t width = scalar_bytes(types_.scalar(instruction[1])) == 8 ? 2 : 1;
  std::vector<Move> moves;
  // Returns the word after the value.
  const auto put = [&](uint32_t value, size_t at) {
    const size_t end = std::min(size, at + of(type_of(value)).size());
    for (size_t to = at; to < end; ++to) moves.push_back({to, value, to - at});
    return end;
  };
  switch (instruction.op()) {
    case spv::OpCompositeExtract: {
      const size_t first = first_word(type_of(instruction[3]), instruction.from(4));
      for (size_t i = 0; i < size; ++i) moves.push_back({i, instruction[3], first + i});
      break;
    }
    case spv::OpCompositeInsert:
      put(instruction[4], 0);
      put(instruction[3], first_word(instruction[1], instruction.from(5)));
      break;
    case spv::OpVectorShuffle:
      for (size_t i = 0; i < size; ++i) {
        const size_t from = instruction[5 + i / width] * width + i % width;
        moves.push_back(from < first_size ? Move{i, instruction[3], from}
                                          : Move{i, instruction[4], from - first_size});
      }
      break;
    case spv::OpVectorExtractDynamic:
      for (size_t i = 0; i < first_size; ++i) moves.push_back({i % width, instruction[3], i});
      break;
    case spv::OpVectorInsertDynamic:
      put(instruction[3], 0);
      for (size_t at = 0; at < size; at += width) put(instruction[4], at);
      break;
    default: {
      const bool is_shared = part(instruction[1], {0, 0}).is_shared;
      for (size_t at = 0; const uint32_t value : instruction.from(3))
        at = put(value, is_shared ? 0 : at);
    }
  }
  return moves;
}

}  // namespace vkr::spirv
