// Finds which bytes of its constants and its memory a shader uses as device addresses, and which as
// data.
#pragma once

#include "common/spirv/offsets.h"

namespace vkr::spirv {

// An input that a shader reads without following an address.
struct AddressRoot {
  enum Kind { kPushConstants, kSpecConstant, kBinding };

  Kind kind = kPushConstants;
  uint32_t set = 0;
  uint32_t number = 0;  // The binding, or the constant's id.

  bool operator==(const AddressRoot&) const = default;
};

// A graph of the 32-bit words that a shader loads. A linked list gives a cycle.
struct AddressLayout {
  struct Load {
    size_t node = 0;
    Offsets offsets;
  };

  // A root, or a loaded word.
  struct Node {
    std::optional<AddressRoot> root;
    uint32_t variable = 0;  // The one that declares the root.
    // This word and the next may become a pointer, or be compared with one.
    bool is_address = false;
    // The shader's results may depend on the word's value. An address may have this use too.
    bool is_data = false;
    // This word and the next may be stored to a buffer, where another shader may find an address.
    bool is_passed_on = false;
    // The nodes that it is added to. Only one term of a sum is an address.
    std::vector<size_t> added_to;
    // What is loaded from the root, or relative to the address.
    std::vector<Load> loads;
  };

  std::vector<Node> nodes;

  bool leads_to_address(const Node& node) const {
    return std::ranges::any_of(node.loads,
                               [&](const Load& load) { return nodes[load.node].is_address; });
  }
};

AddressLayout find_address_layout(const Module& module, const Types& types);

}  // namespace vkr::spirv
