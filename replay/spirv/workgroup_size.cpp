#include "replay/spirv/workgroup_size.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/spirv/editor.h"

namespace vkr::spirv {
namespace {

bool is_size_mode(const Instruction& mode, uint32_t entry) {
  return (mode.op() == spv::OpExecutionMode || mode.op() == spv::OpExecutionModeId) &&
         mode[1] == entry &&
         (mode[2] == spv::ExecutionModeLocalSize || mode[2] == spv::ExecutionModeLocalSizeId);
}

bool is_size_builtin(const Module& module, const Instruction& constant) {
  return (constant.op() == spv::OpConstantComposite ||
          constant.op() == spv::OpSpecConstantComposite) &&
         module.decoration(constant[2], spv::DecorationBuiltIn) == spv::BuiltInWorkgroupSize;
}

bool has_fixed_size(const Module& module, uint32_t entry) {
  return std::ranges::none_of(module.instructions(), [&](const Instruction& one) {
    return (is_size_builtin(module, one) ||
            (is_size_mode(one, entry) && one[2] == spv::ExecutionModeLocalSizeId)) &&
           std::ranges::any_of(one.from(3), [&](uint32_t id) {
             return module.definition(id).op() != spv::OpConstant;
           });
  });
}

}  // namespace

Words with_workgroup_size(const Shader& shader, const Groups& size) {
  const Module module(shader.spirv, shader.label);
  const uint32_t entry = module.entry_point(shader.state.entry_point)[2];
  if (!has_fixed_size(module, entry))
    throw Error::bad_input(
        "--workgroup-size: this shader takes its size from specialization constants; set them with "
        "--spec");
  Editor editor(module);
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    const Instruction& one = module.instructions()[place];
    if (is_size_mode(one, entry))
      editor.replace(place, instruction(spv::OpExecutionMode, {entry, spv::ExecutionModeLocalSize,
                                                               size[0], size[1], size[2]}));
    if (!is_size_builtin(module, one)) continue;
    Words composite{one[1], one[2]};
    for (const uint32_t count : size) {
      composite.push_back(editor.new_id());
      editor.insert_before(place, instruction(spv::OpConstant, {module.definition(one[1])[2],
                                                                composite.back(), count}));
    }
    editor.replace(place, instruction(spv::OpConstantComposite, composite));
  }
  return editor.finish();
}

bool ignores_workgroup_size(const Shader& shader) {
  const Module module(shader.spirv, shader.label);
  const auto shows_workgroups = [](const Instruction& one) {
    const bool is_other_builtin = one.op() == spv::OpDecorate && one[2] == spv::DecorationBuiltIn &&
                                  one[3] != spv::BuiltInGlobalInvocationId &&
                                  one[3] != spv::BuiltInWorkgroupSize;
    const bool uses_subgroups = one.op() == spv::OpCapability &&
                                one[1] >= spv::CapabilityGroupNonUniform &&
                                one[1] <= spv::CapabilityGroupNonUniformQuad;
    return is_other_builtin || uses_subgroups || one.op() == spv::OpControlBarrier;
  };
  return shader.interface.workgroup_size && shader.interface.shared_bytes == 0 &&
         shader.interface.matrices.empty() &&
         has_fixed_size(module, module.entry_point(shader.state.entry_point)[2]) &&
         std::ranges::none_of(module.instructions(), shows_workgroups);
}

}  // namespace vkr::spirv
