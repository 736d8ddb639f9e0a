#include "replay/spirv/analysis/block_places.h"

#include <utility>

#include "common/base/text.h"
#include "common/spirv/addressed_set.h"
#include "common/spirv/addresses.h"

namespace vkr {
namespace {

constexpr size_t kMaxScalarsOfElement = 4096;

bool is_any_array(const spirv::Instruction& type) {
  return type.op() == spv::OpTypeArray || type.op() == spv::OpTypeRuntimeArray;
}

}  // namespace

BlockPlaces::BlockPlaces(const spirv::Module& module, const spirv::Types& types)
    : module_(module), types_(types) {
  for (const spirv::Instruction& instruction : module.instructions())
    if (instruction.op() == spv::OpVariable &&
        (instruction[3] == spv::StorageClassStorageBuffer ||
         instruction[3] == spv::StorageClassUniform ||
         instruction[3] == spv::StorageClassUniformConstant ||
         instruction[3] == spv::StorageClassPushConstant))
      add_variable(instruction);
}

void BlockPlaces::add_variable(const spirv::Instruction& variable) {
  const uint32_t id = variable[2];
  const spirv::Instruction pointee = module_.definition(module_.definition(variable[1])[3]);
  const spirv::Instruction type = is_any_array(pointee) ? module_.definition(pointee[2]) : pointee;
  const bool has_texels = type.op() == spv::OpTypeImage || type.op() == spv::OpTypeSampledImage;
  if (type.op() != spv::OpTypeStruct && !has_texels) return;
  const bool is_storage = variable[3] == spv::StorageClassStorageBuffer ||
                          module_.decoration(type[1], spv::DecorationBufferBlock);
  BlockUses block{variable[3] == spv::StorageClassPushConstant,
                  module_.decoration(id, spv::DecorationDescriptorSet).value_or(0),
                  module_.decoration(id, spv::DecorationBinding).value_or(0),
                  has_texels ? std::vector{MemberUses{.count = 0}} : members_of(type, is_storage)};
  binding_ids_.push_back(id);
  for (size_t i = 0; i < blocks_.size(); ++i)
    if (blocks_[i].is_push_constants == block.is_push_constants && blocks_[i].set == block.set &&
        blocks_[i].binding == block.binding)
      binding_ids_.back() = binding_ids_[i];
  places_[id] = {
      .block = blocks_.size(), .type = pointee[1], .is_outer_array = is_any_array(pointee)};
  blocks_.push_back(std::move(block));
}

std::vector<MemberUses> BlockPlaces::members_of(const spirv::Instruction& type,
                                                bool is_storage) const {
  std::vector<MemberUses> members;
  for (uint32_t i = 0; i + 2 < type.size(); ++i) {
    uint32_t element = type[i + 2];
    MemberUses member{module_.decoration(type[1], spv::DecorationOffset, i).value_or(0),
                      types_.size_bytes(element), 1, module_.name(type[1], i)};
    if (const spirv::Instruction array = module_.definition(element);
        is_storage && is_any_array(array)) {
      member.stride = stride_of(element);
      member.count = array.op() == spv::OpTypeArray ? types_.value(array[3]).value_or(1) : 0;
      element = array[2];
    }
    if (!add_scalars(element, 0, member.scalars)) member.scalars.clear();
    members.push_back(std::move(member));
  }
  return members;
}

// `chain` starts at a device address. What it points to is an array of its own type, unless that is
// a struct that the chain steps into.
BlockPlaces::Place BlockPlaces::add_addressed_block(const spirv::Instruction& chain) {
  const uint32_t pointee = module_.pointee_of(chain[3]);
  BlockUses block{.set = kAddressedSet, .type = pointee};
  if (const spirv::Instruction type = module_.definition(pointee); type.op() == spv::OpTypeStruct) {
    block.members = members_of(type, true);
  } else {
    MemberUses& member = block.members.emplace_back(MemberUses{0, types_.size_bytes(pointee), 0});
    if (!add_scalars(pointee, 0, member.scalars)) member.scalars.clear();
    block.is_offset = true;
  }
  const Place place{.block = blocks_.size(),
                    .type = pointee,
                    .member = block.is_offset ? std::optional<size_t>(0) : std::nullopt};
  binding_ids_.push_back(pointee);
  blocks_.push_back(std::move(block));
  return place;
}

uint64_t BlockPlaces::stride_of(uint32_t array_or_vector) const {
  const auto stride = module_.decoration(array_or_vector, spv::DecorationArrayStride);
  return stride ? *stride : types_.size_bytes(module_.definition(array_or_vector)[2]);
}

bool BlockPlaces::add_scalars(uint32_t id, uint64_t offset, std::vector<ScalarUse>& scalars) const {
  const spirv::Instruction type = module_.definition(id);
  if (scalars.size() >= kMaxScalarsOfElement) return false;
  switch (type.op()) {
    case spv::OpTypeInt:
    case spv::OpTypeFloat:
      scalars.push_back({offset, types_.scalar(id)});
      return true;
    case spv::OpTypePointer:
      scalars.push_back({offset, Scalar::kU64, ScalarUse::kCritical});
      return true;
    case spv::OpTypeStruct:
      for (uint32_t i = 0; i + 2 < type.size(); ++i)
        if (!add_scalars(type[i + 2],
                         offset + module_.decoration(id, spv::DecorationOffset, i).value_or(0),
                         scalars))
          return false;
      return true;
    // A matrix is taken to have no padding. If it has some, its last values are left out.
    case spv::OpTypeMatrix:
    case spv::OpTypeVector:
    case spv::OpTypeArray: {
      const uint64_t count =
          type.op() == spv::OpTypeArray ? types_.value(type[3]).value_or(0) : type[3];
      if (count > kMaxScalarsOfElement) return false;
      for (uint64_t i = 0; i < count; ++i)
        if (!add_scalars(type[2], offset + i * stride_of(id), scalars)) return false;
      return true;
    }
    default:
      return false;
  }
}

void BlockPlaces::step(Place& place, uint32_t index) const {
  const spirv::Instruction type = module_.definition(place.type);
  const std::optional<uint64_t> constant = types_.value(index);
  const bool is_struct = type.op() == spv::OpTypeStruct;
  place.type = is_struct ? type[2 + constant.value_or(0)] : type[2];
  if (std::exchange(place.is_outer_array, false)) return;
  if (!place.member) {
    const std::vector<MemberUses>& members = blocks_[place.block].members;
    if (!constant || *constant >= members.size()) return;
    place.member = *constant;
    place.is_outer_array = members[*constant].count != 1;
    return;
  }
  place.is_exact = place.is_exact && constant && type.op() != spv::OpTypeMatrix;
  if (!place.is_exact) return;
  place.bytes.begin +=
      is_struct ? module_.decoration(type[1], spv::DecorationOffset, *constant).value_or(0)
                : *constant * stride_of(type[1]);
  place.bytes.end = place.bytes.begin + types_.size_bytes(place.type);
}

bool BlockPlaces::derive(const spirv::Instruction& chain) {
  const auto base = places_.find(chain[3]);
  if (base == places_.end() &&
      (chain.op() == spv::OpCopyObject || !spirv::is_address(module_, chain[3])))
    return false;
  Place place = base != places_.end() ? base->second : add_addressed_block(chain);
  if (chain.op() == spv::OpPtrAccessChain || chain.op() == spv::OpInBoundsPtrAccessChain) {
    blocks_[place.block].is_offset = true;
    place.bytes = {0, UINT64_MAX};
    place.is_exact = false;
  } else {
    for (const uint32_t index : chain.from(4)) step(place, index);
  }
  reached_.insert(place.block);
  places_[chain[2]] = place;
  return true;
}

uint32_t BlockPlaces::binding_id(uint32_t pointer) const {
  return binding_ids_[places_.at(pointer).block];
}

void BlockPlaces::reach(uint32_t pointer, bool reads, bool writes) {
  if (!contains(pointer)) return;
  reached_.insert(places_.at(pointer).block);
  block_of(pointer).is_read |= reads;
  block_of(pointer).is_written |= writes;
  if (reads) for_each_scalar(pointer, [](ScalarUse& scalar) { scalar.is_read = true; });
}

void BlockPlaces::for_each_scalar(uint32_t pointer, const std::function<void(ScalarUse&)>& visit) {
  const Place& place = places_.at(pointer);
  std::vector<MemberUses>& members = blocks_[place.block].members;
  for (size_t i = 0; i < members.size(); ++i)
    if (place.member.value_or(i) == i)
      for (ScalarUse& scalar : members[i].scalars)
        if (scalar.offset >= place.bytes.begin && scalar.offset < place.bytes.end) visit(scalar);
}

void BlockPlaces::mark(uint32_t pointer, uint32_t use) {
  const Place& place = places_.at(pointer);
  std::vector<MemberUses>& members = blocks_[place.block].members;
  for (size_t i = 0; i < members.size(); ++i)
    if (place.member.value_or(i) == i) members[i].uses |= use;
  for_each_scalar(pointer, [&](ScalarUse& scalar) { scalar.uses |= use; });
}

std::optional<uint64_t> BlockPlaces::fixed_offset(uint32_t pointer) const {
  const Place& place = places_.at(pointer);
  if (!place.member || !place.is_exact) return std::nullopt;
  const MemberUses& member = blocks_[place.block].members[*place.member];
  return member.count == 1 ? std::optional(member.offset + place.bytes.begin) : std::nullopt;
}

std::string BlockPlaces::input_name(uint32_t pointer) const {
  const Place& place = places_.at(pointer);
  const BlockUses& block = blocks_[place.block];
  return strf("{} {}", block.is_push_constants ? "push" : strf("{}.{}", block.set, block.binding),
              place.member ? block.members[*place.member].offset : 0);
}

Words BlockPlaces::pointers() const {
  Words ids;
  ids.reserve(places_.size());
  for (const auto& [id, place] : places_) ids.push_back(id);
  return ids;
}

std::vector<BlockUses> BlockPlaces::reached_blocks() const {
  std::vector<BlockUses> blocks;
  blocks.reserve(reached_.size());
  for (const size_t index : reached_) blocks.push_back(blocks_[index]);
  return blocks;
}

}  // namespace vkr
