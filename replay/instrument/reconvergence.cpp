#include "replay/instrument/reconvergence.h"

#include "replay/spirv/shader_editor.h"

namespace vkr {

Shader with_reconvergence(Shader shader) {
  if (shader.interface.matrices.empty()) return shader;
  const Analysis analysis(shader);
  ShaderEditor out(analysis);
  for (const size_t place : analysis.places()) {
    if (!analysis.at(place).is_matrix_operation()) continue;
    const uint32_t scope = out.constant(spv::ScopeSubgroup);
    out.insert_before(place,
                      spirv::instruction(spv::OpControlBarrier, {scope, scope, out.constant(0)}));
  }
  shader.spirv = out.finish_module();
  return shader;
}

}  // namespace vkr
