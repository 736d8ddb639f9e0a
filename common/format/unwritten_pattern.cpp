#include "common/format/unwritten_pattern.h"

#include <array>

namespace vkr {
namespace {

constexpr uint32_t kLeastPatternWord = 256;
constexpr uint32_t kPatternWords = 768;
constexpr uint32_t kPatternStep = 293;

uint32_t pattern_word(uint64_t index) {
  return kLeastPatternWord + index % kPatternWords * kPatternStep % kPatternWords;
}

bool is_pattern_word(uint64_t word) { return word - kLeastPatternWord < kPatternWords; }

uint64_t next_pattern_word(uint64_t word) {
  return kLeastPatternWord + (word - kLeastPatternWord + kPatternStep) % kPatternWords;
}

}  // namespace

void write_unwritten_pattern(std::span<uint32_t> memory) {
  std::array<uint32_t, kPatternWords> period{};
  for (size_t i = 0; i < period.size(); ++i) period[i] = pattern_word(i);
  for (size_t at = 0; at < memory.size(); at += period.size())
    std::copy_n(period.begin(), std::min(period.size(), memory.size() - at), &memory[at]);
}

RangeSet find_unwritten_pattern(ByteView bytes, uint64_t allocation_offset) {
  constexpr uint64_t kLeastRunBytes = 16;
  const auto word_at = [&](uint64_t offset) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + offset, sizeof word);
    return word;
  };
  RangeSet found;
  for (uint64_t begin = -allocation_offset % 4, end = 0; begin + 4 <= bytes.size(); begin = end) {
    end = begin + 4;
    if (!is_pattern_word(word_at(begin))) continue;
    while (end + 4 <= bytes.size() && word_at(end) == next_pattern_word(word_at(end - 4))) end += 4;
    if (end - begin >= kLeastRunBytes ||
        (end - begin == bytes.size() && word_at(0) == pattern_word(allocation_offset / 4)))
      found.add({begin, end});
  }
  return found;
}

}  // namespace vkr
