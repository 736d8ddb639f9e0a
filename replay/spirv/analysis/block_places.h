// Lists the scalars of a shader's buffers, images and push constants, and resolves pointers to
// them.
#pragma once

#include <functional>

#include "replay/spirv/analysis/value_uses.h"

namespace vkr {

class BlockPlaces {
 public:
  BlockPlaces(const spirv::Module& module, const spirv::Types& types);

  // Follows an instruction that derives a pointer. Returns false if it does not point into a block.
  bool derive(const spirv::Instruction& chain);
  bool contains(uint32_t pointer) const { return places_.contains(pointer); }
  // Returns one id for all the variables that declare the binding that `pointer` points into.
  // Memory behind device addresses has one for each type of block.
  uint32_t binding_id(uint32_t pointer) const;
  // Notes that an instruction accesses the block that `pointer` points into, if there is one.
  void reach(uint32_t pointer, bool reads = true, bool writes = false);
  // Gives `use` to every scalar that `pointer` may point to.
  void mark(uint32_t pointer, uint32_t use);
  void for_each_scalar(uint32_t pointer, const std::function<void(ScalarUse&)>& visit);
  BlockUses& block_of(uint32_t pointer) { return blocks_[places_.at(pointer).block]; }
  // Where the bytes that `pointer` points to start in its block, unless that is in a long array.
  std::optional<uint64_t> fixed_offset(uint32_t pointer) const;
  // See find_inputs_of().
  std::string input_name(uint32_t pointer) const;
  // The ids of all pointers into blocks.
  Words pointers() const;
  std::vector<BlockUses> reached_blocks() const;

 private:
  struct Place {
    size_t block = 0;
    uint32_t type = 0;
    std::optional<size_t> member;  // None for the whole block.
    Range bytes{0, UINT64_MAX};    // Within one element of the member.
    bool is_exact = true;          // False after an index that is not constant.
    bool is_outer_array = false;   // The next index selects a descriptor or an element.
  };

  void add_variable(const spirv::Instruction& variable);
  Place add_addressed_block(const spirv::Instruction& chain);
  std::vector<MemberUses> members_of(const spirv::Instruction& type, bool is_storage) const;
  bool add_scalars(uint32_t type, uint64_t offset, std::vector<ScalarUse>& scalars) const;
  uint64_t stride_of(uint32_t array_or_vector) const;
  void step(Place& place, uint32_t index) const;

  const spirv::Module& module_;
  const spirv::Types& types_;
  std::vector<BlockUses> blocks_;
  std::vector<uint32_t> binding_ids_;
  std::set<size_t> reached_;
  std::unordered_map<uint32_t, Place> places_;
};

}  // namespace vkr
