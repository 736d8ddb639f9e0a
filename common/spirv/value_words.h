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

  ValueWords(const Module& module, const Types& types) : module_(module), types_(types) {}

  const std::vector<Word>& of(uint32_t type);
  Part part(uint32_t composite, const Progression& index);

 private:
  // The number of members, elements or components, or 0 for a runtime array.
  uint64_t length_of(const Instruction& composite) const;
  bool shares_words(const Instruction& composite);

  const Module& module_;
  const Types& types_;
  std::unordered_map<uint32_t, std::vector<Word>> known_;
  int depth_ = 0;
};

}  // namespace vkr::spirv
