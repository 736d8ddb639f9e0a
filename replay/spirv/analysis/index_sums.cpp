#include "replay/spirv/analysis/index_sums.h"

#include "common/spirv/pointers.h"

namespace vkr {
namespace {

constexpr int kMaxSumDepth = 12;

IndexSum plus_multiple(IndexSum sum, const IndexSum& other, uint32_t factor) {
  sum.constant += other.constant * factor;
  for (const auto& [id, own] : other.terms)
    if ((sum.terms[id] += own * factor) == 0) sum.terms.erase(id);
  return sum;
}

}  // namespace

uint32_t IndexSums::first_copy(uint32_t id) const {
  const auto found = first_copies_.find(id);
  return found != first_copies_.end() ? found->second : id;
}

void IndexSums::read_load(const spirv::Instruction& load) {
  const spirv::PointerPath path = spirv::path_of(analysis_.module, load[3]);
  const spirv::Instruction root = analysis_.module.definition(path.root);
  const bool is_constant_block =
      root[3] == spv::StorageClassUniform &&
      analysis_.module.decoration(analysis_.module.pointee_of(path.root), spv::DecorationBlock);
  if (root.op() != spv::OpVariable ||
      (root[3] != spv::StorageClassFunction && root[3] != spv::StorageClassPrivate &&
       root[3] != spv::StorageClassInput && root[3] != spv::StorageClassPushConstant &&
       !is_constant_block))
    return;
  Words place{path.root};
  for (const uint32_t index : path.indices) place.push_back(first_copy(index));
  first_copies_[load[2]] = contents_.emplace(place, load[2]).first->second;
}

void IndexSums::read(const spirv::Instruction& instruction) {
  const uint32_t op = instruction.op();
  if (op == spv::OpLoad) return read_load(instruction);
  if ((op >= spv::OpIAdd && op <= spv::OpSMod) || op == spv::OpBitcast ||
      (op >= spv::OpShiftRightLogical && op <= spv::OpBitwiseAnd)) {
    Words key{op, instruction[1]};
    for (const uint32_t id : instruction.from(3)) key.push_back(first_copy(id));
    first_copies_[instruction[2]] = computed_.emplace(key, instruction[2]).first->second;
    return;
  }
  if (spirv::extends_path(op)) return;
  for (const uint32_t id : analysis_.module.used_ids(instruction)) {
    if (analysis_.module.definition(id).op() == spv::OpFunction) contents_.clear();
    const spirv::Instruction type = analysis_.module.definition(analysis_.type_of(id));
    if (type.op() != spv::OpTypePointer ||
        (type[2] != spv::StorageClassFunction && type[2] != spv::StorageClassPrivate))
      continue;
    // A parameter may point into any variable.
    const uint32_t root = spirv::path_of(analysis_.module, id).root;
    const bool is_variable = analysis_.module.definition(root).op() == spv::OpVariable;
    std::erase_if(contents_, [&](const auto& one) { return !is_variable || one.first[0] == root; });
    if (op == spv::OpStore && is_variable && instruction[1] == root)
      contents_[{root}] = first_copy(instruction[2]);
  }
}

IndexSum IndexSums::of(uint32_t id, int depth) const {
  id = first_copy(id);
  if (const auto constant = analysis_.types.value(id))
    return {{}, static_cast<uint32_t>(*constant)};
  const spirv::Instruction value = analysis_.module.definition(id);
  const auto operand = [&](size_t word) { return of(value[word], depth + 1); };
  switch (depth < kMaxSumDepth ? value.op() : uint32_t{spv::OpNop}) {
    case spv::OpIAdd:
      return plus_multiple(operand(3), operand(4), 1);
    case spv::OpISub:
      return plus_multiple(operand(3), operand(4), UINT32_MAX);
    case spv::OpIMul: {
      const IndexSum a = operand(3);
      const IndexSum b = operand(4);
      if (a.terms.empty()) return plus_multiple({}, b, a.constant);
      if (b.terms.empty()) return plus_multiple({}, a, b.constant);
      break;
    }
    case spv::OpShiftLeftLogical:
      if (const auto count = analysis_.types.value(value[4]); count && *count < 32)
        return plus_multiple({}, operand(3), 1U << *count);
      break;
    case spv::OpCopyObject:
    case spv::OpBitcast:
      if (analysis_.module.definition(analysis_.type_of(value[3])).op() == spv::OpTypeInt)
        return operand(3);
      break;
    default:
      break;
  }
  return {{{id, 1}}};
}

}  // namespace vkr
