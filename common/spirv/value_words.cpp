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

}  // namespace vkr::spirv
