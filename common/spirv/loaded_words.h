// The words that a shader loads from its inputs, and what it does with each.
#pragma once

#include <set>

#include "common/spirv/address_layout.h"

namespace vkr::spirv {

// The loaded words that one word of a value may come from, each with what has been added to it. A
// pointer into a variable comes from that variable.
using Origins = std::map<size_t, Offsets>;

// Adds `more`, moved by `shift`. Returns false if nothing changed.
bool add_origins(Origins& origins, const Origins& more, const Offsets& shift = {});

struct LoadedWord {
  enum Use : uint32_t {
    kLowHalf = 1,  // Of a pointer.
    kHighHalf = 2,
    kComputedWith = 4,  // In a way that gives another result for a relocated address.
    kCompared = 8,
    kStored = 16,  // To a buffer, in a value of 64 bits or more.
    kStoredChanged = 32,
  };

  std::optional<AddressRoot> root;
  // The variable that it is or lies in, or else the type that its pointer was first declared with.
  uint32_t block = 0;
  Origins place;
  uint32_t uses = 0;
  std::set<size_t> added_to;
};

// Decides from their uses which words are addresses. `compared` has pairs of words that are
// compared or subtracted.
AddressLayout layout_of(std::vector<LoadedWord> words,
                        const std::set<std::pair<size_t, size_t>>& compared);

}  // namespace vkr::spirv
