#include "replay/spirv/fixed_grid.h"

#include "replay/spirv/shader_editor.h"

namespace vkr::spirv {

std::optional<Words> with_fixed_grid(const Shader& shader) {
  const Analysis analysis(shader);
  const auto loads = find_builtin_loads(analysis, spv::BuiltInNumWorkgroups);
  if (!loads) return std::nullopt;
  ShaderEditor out(analysis);
  Words counts;
  for (const uint32_t count : shader.groups) counts.push_back(out.constant(count));
  for (const BuiltinLoad& load : *loads)
    out.replace_load(load, out.value(spv::OpCompositeConstruct, out.uvec_type(3), counts));
  return out.finish_module();
}

}  // namespace vkr::spirv
