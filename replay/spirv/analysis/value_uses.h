// Finds what a shader does with the values in its buffers, images and push constants: which of them
// may become an index, an address or a loop condition. When in doubt, a value is given the use.
#pragma once

#include <set>
#include <unordered_map>

#include "common/format/shader.h"
#include "replay/spirv/analysis/id_graph.h"

namespace vkr {

// One scalar in a buffer or in the push constants.
struct ScalarUse {
  enum Use : uint32_t {
    // A wrong value makes the run undefined: it is an index, an address, a divisor, a shift count,
    // an atomic counter that is tested, or something that a loop must hit exactly to end.
    kCritical = 1,
    kTableIndex = 2,  // It selects an entry to read from an array that is not in a buffer.
    kLoopCondition = 4,
    kBound = 8,          // It is compared as an integer, with <, <=, > or >=.
    kRounded = 16,       // It is divided, shifted right or masked.
    kRemainder = 32,     // A loop's limit is what remains after something is subtracted from it.
    kBecomesFloat = 64,  // It is converted to a float, or its bits are read as one.
    // It is kBound, and the other operand is not a constant. It may then keep an index in range.
    kVariableBound = 128,
    // It is kCritical by its value, and not only through a test for equality that picks an index.
    kCriticalValue = 256,
  };

  uint64_t offset = 0;  // From the start of the element.
  Scalar type = Scalar::kUnknown;
  uint32_t uses = 0;
  bool is_read = false;
  // The rest is known only for a member that is not an array.
  std::set<uint32_t> compared_with;  // The constants of tests with == and !=, and of switches.
  uint32_t tested_bits = 0;          // The masks of one bit that are applied to it.
  // A bit for each axis of the grid whose workgroup or global id it is a bound of.
  uint32_t bounded_axes = 0;

  bool has(uint32_t any_of) const { return (uses & any_of) != 0; }
};

// A member of a block, as `count` elements that are `stride` bytes apart. Only an array in a
// storage buffer has more than one element.
struct MemberUses {
  uint64_t offset = 0;
  uint64_t stride = 0;
  uint64_t count = 1;  // 0 for a runtime array.
  std::string name;
  // The scalars of one element. It is empty if the type is too large or is not known.
  std::vector<ScalarUse> scalars;
  uint32_t uses = 0;  // The uses of any part of the member.
};

// Where a device address is read from: the push constants, or a buffer.
struct AddressSource {
  bool is_push_constants = false;
  uint32_t set = 0;
  uint32_t binding = 0;
  uint64_t offset = 0;
};

// One variable that declares a buffer or the push constants. An image or a texel buffer is a block
// with one member that has no scalars. In kAddressedSet, a block is what one pointer points to.
struct BlockUses {
  bool is_push_constants = false;
  uint32_t set = 0;
  uint32_t binding = 0;
  std::vector<MemberUses> members;

  // The rest is for kAddressedSet.
  uint32_t type = 0;
  bool is_read = false;
  bool is_written = false;
  std::vector<AddressSource> addresses;  // If it is empty, the pointer may point anywhere.
  bool is_offset = false;                // Something may be added to those addresses.
};

// Returns the blocks that the shader can reach with its specialization constants.
std::vector<BlockUses> find_value_uses(const Shader& shader);

// Returns the inputs that each of these values is computed from. An input is a member of a block,
// and has the same name in every shader with that layout.
std::unordered_map<uint32_t, std::set<std::string>> find_inputs_of(const Shader& shader,
                                                                   const Words& values);

// What each value in the reachable code is computed from. A variable is one value.
struct ValueGraph {
  spirv::IdGraph flow;
  spirv::IdSet ending_loops;  // The values on which the end of a loop depends.
};
ValueGraph find_value_graph(const Shader& shader);

}  // namespace vkr
