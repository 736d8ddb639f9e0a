#include "replay/spirv/analysis/scalar_layout.h"

#include <algorithm>

namespace vkr::spirv {
namespace {

uint32_t saturated(uint64_t count) { return std::min<uint64_t>(count, ScalarLayout::kTooMany); }

}  // namespace

ScalarLayout::ScalarLayout(const Module& module, const Types& types)
    : module_(module), types_(types) {
  for (const Instruction& type : module.instructions()) {
    const uint32_t op = type.op();
    if (op == spv::OpFunction) break;
    uint64_t total = 0;
    if ((op >= spv::OpTypeBool && op <= spv::OpTypeFloat) || is_cooperative(type.result_id()) ||
        ((op == spv::OpTypePointer || op == spv::OpTypeForwardPointer) &&
         type[2] == spv::StorageClassPhysicalStorageBuffer))
      total = 1;
    if (op == spv::OpTypeVector || op == spv::OpTypeMatrix)
      total = uint64_t{count(type[2])} * type[3];
    if (op == spv::OpTypeArray)
      total = uint64_t{count(type[2])} * saturated(types.value(type[3]).value_or(kTooMany));
    if (op == spv::OpTypeStruct)
      for (const uint32_t member : type.from(2)) total += count(member);
    if (total != 0) counts_[type[1]] = saturated(total);
  }
}

uint32_t ScalarLayout::count(uint32_t type) const {
  const auto found = counts_.find(type);
  return found != counts_.end() ? found->second : 0;
}

std::pair<uint32_t, uint32_t> ScalarLayout::part(uint32_t type, uint32_t index) const {
  const Instruction composite = module_.definition(type);
  if (is_cooperative(type)) return {composite[2], 0};
  if (composite.op() != spv::OpTypeStruct)
    return {composite[2], saturated(uint64_t{index} * count(composite[2]))};
  uint64_t before = 0;
  for (size_t i = 0; i < index && i + 2 < composite.size(); ++i) before += count(composite[2 + i]);
  return {composite[size_t{2} + index], saturated(before)};
}

uint32_t ScalarLayout::locate(uint32_t type, uint32_t position, Words& indices) const {
  const Instruction composite = module_.definition(type);
  const uint32_t op = composite.op();
  if (op < spv::OpTypeVector || op > spv::OpTypeStruct || position >= count(type)) return type;
  uint32_t index = 0;
  if (op == spv::OpTypeStruct)
    while (part(type, index + 1).second <= position) ++index;
  else
    index = position / count(composite[2]);
  indices.push_back(index);
  const auto [inner, before] = part(type, index);
  return locate(inner, position - before, indices);
}

Scalar ScalarLayout::scalar_of(uint32_t id, uint32_t position) const {
  const uint32_t type = module_.type_of(id);
  Words indices;
  return types_.scalar(is_cooperative(type) ? module_.definition(type)[2]
                                            : locate(type, position, indices));
}

bool ScalarLayout::is_cooperative(uint32_t type) const {
  const uint32_t op = module_.definition(type).op();
  return op == kTypeCooperativeMatrix || op == spv::OpTypeCooperativeMatrixNV;
}

bool ScalarLayout::enters_matrix(uint32_t type, const Words& index_ids) const {
  for (const uint32_t index : index_ids) {
    if (is_cooperative(type)) return true;
    type = part(type, types_.value(index).value_or(0)).first;
  }
  return false;
}

bool ScalarLayout::is_fixed_move(uint32_t op) {
  return (op >= spv::OpVectorShuffle && op <= spv::OpTranspose) || op == spv::OpCopyLogical ||
         op == kCompositeConstructReplicate;
}

ScalarLayout::Source ScalarLayout::source_of(const Instruction& move, uint32_t position) const {
  const auto start_of_part = [&](size_t word) {
    uint32_t start = 0;
    for (uint32_t type = module_.type_of(move[word]); const uint32_t index : move.from(word + 1)) {
      start += part(type, index).second;
      type = part(type, index).first;
    }
    return start;
  };
  const uint32_t first_count = count_of_value(move[3]);
  switch (move.op()) {
    case spv::OpCompositeExtract:
      return {move[3], start_of_part(3) + position};
    case spv::OpCompositeInsert: {
      const uint32_t within = position - start_of_part(4);
      return within < first_count ? Source{move[3], within} : Source{move[4], position};
    }
    case spv::OpVectorShuffle: {
      const uint32_t index = move[size_t{5} + position];
      if (index == UINT32_MAX) return {};
      return index < first_count ? Source{move[3], index} : Source{move[4], index - first_count};
    }
    case spv::OpTranspose: {
      const uint32_t columns = std::max(module_.definition(module_.type_of(move[3]))[3], 1U);
      return {move[3], position % columns * (first_count / columns) + position / columns};
    }
    case kCompositeConstructReplicate:
      return {move[3], position % std::max(first_count, 1U)};
    default:
      for (const uint32_t id : move.from(3)) {
        if (position < count_of_value(id)) return {id, position};
        position -= count_of_value(id);
      }
      return {};
  }
}

}  // namespace vkr::spirv
