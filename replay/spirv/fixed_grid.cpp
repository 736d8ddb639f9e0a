#include "replay/spirv/fixed_grid.h"

#include <algorithm>

#include "replay/spirv/builder.h"

namespace vkr::spirv {

std::optional<Words> with_fixed_grid(const Shader& shader) {
  const Module module(shader.spirv, shader.label);
  Builder builder(module);
  struct Pointer {
    uint32_t vector_type = 0;
    uint32_t index = 0;  // The id of a component's index, or 0 for the whole vector.
  };
  std::map<uint32_t, Pointer> pointers;
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    const Instruction& use = module.instructions()[place];
    const uint32_t op = use.op();
    const auto found = pointers.find(use[3]);
    if ((op == spv::OpVariable || op == kUntypedVariable) &&
        module.decoration(use[2], spv::DecorationBuiltIn) == uint32_t{spv::BuiltInNumWorkgroups}) {
      if (op == kUntypedVariable) return std::nullopt;
      pointers[use[2]] = {module.definition(use[1])[3]};
    } else if (found != pointers.end() &&
               (op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain)) {
      pointers[use[2]] = {found->second.vector_type, use.size() > 4 ? use[4] : found->second.index};
    } else if (found != pointers.end() && op == spv::OpLoad) {
      const auto [vector_type, index] = found->second;
      Words counts;
      for (const uint32_t count : shader.groups)
        counts.push_back(builder.constant_of(module.definition(vector_type)[2], {count}));
      const uint32_t grid = builder.value(spv::OpCompositeConstruct, vector_type, counts);
      if (index == 0)
        builder.statement(spv::OpCopyObject, {use[1], use[2], grid});
      else
        builder.statement(spv::OpVectorExtractDynamic, {use[1], use[2], grid, index});
      builder.replace(place, builder.take_code());
    } else if (std::ranges::any_of(module.used_ids(use),
                                   [&](uint32_t id) { return pointers.contains(id); })) {
      return std::nullopt;
    }
  }
  return builder.finish();
}

}  // namespace vkr::spirv
