// Divides the values of a type into 32-bit words, and says where each word lies in memory.
#pragma once

#include "common/spirv/offsets.h"

namespace vkr::spirv {

// A scalar of less than 32 bits takes one word. The elements of a long array share their words.
class ValueWords {
 public:
  struct Word {
    Offsets offsets;  // In an explicit layout.
    // Whether it is the low or the high half of a PhysicalStorageBuffer pointer.
    bool is_low = false;
    bool is_high = false;
  };

  // A member, an element or a component of a composite type.
  struct Part {
    uint32_t type = 0;
    Offsets in_memory;  // In an explicit layout.
    Offsets in_words;   // Of its first word, among those of the composite.
    bool is_shared = false;
  };

  // A word of a result, and the word of an operand that it may be.
  struct Move {
    size_t to = 0;
    uint32_t value = 0;
    size_t from = 0;
  };

  ValueWords(const Module& module, const Types& types) : module_(module), types_(types) {}

  const std::vector<Word>& of(uint32_t type);
  Part part(uint32_t composite, const Progression& index);
  // For an instruction that builds, changes or takes apart a composite.
  std::vector<Move> moves_of(const Instruction& instruction);

 private:
  // The first word of the part that literal indices select.
  size_t first_word(uint32_t type, std::span<const uint32_t> indices);
  // The number of members, elements or components, or 0 for a runtime array.
  uint64_t length_of(const Instruction& composite) const;
  bool shares_words(const Instruction& composite);

  const Module& module_;
  const Types& types_;
  std::unordered_map<uint32_t, std::vector<Word>> known_;
  int depth_ = 0;
};

}  // namespace vkr::spirv
