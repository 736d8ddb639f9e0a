#include "replay/spirv/analysis/builtin_loads.h"

#include "common/spirv/pointers.h"

namespace vkr {

std::optional<uint32_t> builtin_of(const Analysis& analysis, uint32_t pointer) {
  const spirv::Module& module = analysis.module;
  const spirv::Instruction root = module.definition(spirv::path_of(module, pointer).root);
  if (root.op() != spv::OpVariable && root.op() != spirv::kUntypedVariable) return std::nullopt;
  return module.decoration(root[2], spv::DecorationBuiltIn);
}

std::optional<std::vector<BuiltinLoad>> find_builtin_loads(const Analysis& analysis,
                                                           spv::BuiltIn which) {
  std::vector<BuiltinLoad> loads;
  for (const size_t place : analysis.places()) {
    const spirv::Instruction& use = analysis.at(place);
    if (spirv::extends_path(use.op())) continue;
    for (const uint32_t id : analysis.module.used_ids(use)) {
      if (builtin_of(analysis, id) != uint32_t{which}) continue;
      const spirv::PointerPath path = spirv::path_of(analysis.module, id);
      if (use.op() != spv::OpLoad || analysis.module.definition(path.root).op() != spv::OpVariable)
        return std::nullopt;
      loads.push_back({place, path.indices.empty() ? 0 : path.indices[0]});
    }
  }
  return loads;
}

}  // namespace vkr
