#include "replay/check/output/output_list.h"

#include <algorithm>
#include <numeric>

#include "common/spirv/module.h"
#include "replay/model/unordered.h"

namespace vkr {

ListLayout declared_list(const Shader& shader, const spirv::Resource& resource, Scalar type) {
  for (const Pass& pass : shader.passes)
    if (pass.step == step_of_set(resource.set))
      return declared_list(
          pass.shader, *pass.shader.interface.find(own_set(resource.set), resource.binding), type);
  if (resource.set == kAddressedSet) return {0, type == Scalar::kUnknown ? 4 : scalar_bytes(type)};
  const auto is_array = [](const spirv::Instruction& declared) {
    return declared.op() == spv::OpTypeArray || declared.op() == spv::OpTypeRuntimeArray;
  };
  const spirv::Module module(shader.spirv, shader.label);
  const spirv::Usage usage =
      spirv::find_usage(module, module.entry_point(shader.state.entry_point)[2]);
  for (const uint32_t variable : resource.variables) {
    const auto access = usage.variables.find(variable);
    if (access == usage.variables.end() || !access->second.written ||
        module.definition(variable).op() != spv::OpVariable)
      continue;
    spirv::Instruction block =
        module.definition(module.definition(module.definition(variable)[1])[3]);
    if (is_array(block)) block = module.definition(block[2]);
    if (block.op() != spv::OpTypeStruct || block.size() < 3) continue;
    const uint32_t member = block.size() - 3;
    const uint64_t stride =
        module.decoration(block[2 + member], spv::DecorationArrayStride).value_or(0);
    if (stride != 0)
      return {module.decoration(block[1], spv::DecorationOffset, member).value_or(0), stride};
  }
  return {0, type == Scalar::kUnknown ? 4 : scalar_bytes(type)};
}

OutputList::OutputList(RegionMemory& region, Range view, const RangeSet& written, ListLayout layout)
    : element_bytes_(layout.element_bytes) {
  RangeSet in_list;
  for (const Range& range : written - RangeSet({0, layout.start}))
    in_list.add({range.begin - layout.start, range.end - layout.start});
  for (const Range& range : in_list.aligned(element_bytes_))
    elements_.add({range.begin + layout.start, range.end + layout.start});
  if (written.empty()) return;
  const uint64_t end = (written | elements_).aligned(8).ranges().back().end;
  expected_.resize(end);
  actual_.resize(end);
  RangeSet in_region;
  for (const Range& range : written)
    in_region.add({view.begin + range.begin, view.begin + range.end});
  region.read(in_region.coarsened(1024), true, [&](Range piece, ByteView now, ByteView wanted) {
    for (const Range& range : RangeSet(piece) & in_region) {
      const uint64_t from = range.begin - piece.begin;
      copy_bytes(wanted.subspan(from, range.size()), &expected_[range.begin - view.begin]);
      copy_bytes(now.subspan(from, range.size()), &actual_[range.begin - view.begin]);
    }
  });
}

bool OutputList::has_equal_byte_sum() const {
  const auto sum = [](const Bytes& bytes) {
    return std::accumulate(bytes.begin(), bytes.end(), uint64_t{0});
  };
  return sum(expected_) == sum(actual_);
}

void OutputList::reorder(Scalar type, bool approximate) {
  const auto gather = [&](const Bytes& all) {
    Bytes list;
    for (const Range& range : elements_)
      list.insert(list.end(), all.data() + range.begin, all.data() + range.end);
    return list;
  };
  const Bytes ordered = measure::in_expected_order(gather(expected_), gather(actual_),
                                                   element_bytes_, type, approximate);
  uint64_t at = 0;
  for (const Range& range : elements_) {
    std::copy_n(&ordered[at], range.size(), &actual_[range.begin]);
    at += range.size();
  }
}

}  // namespace vkr
