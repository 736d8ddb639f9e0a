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

// The WorkgroupSize built-in would override the execution mode. Unless it `changes_constant`, it
// becomes an ordinary constant with the old size.
Words with_declared_size(const Module& module, uint32_t entry, const Groups& size,
                         bool changes_constant) {
  Editor editor(module);
  size_t last_entry_point = 0;
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    const Instruction& one = module.instructions()[place];
    if (one.op() == spv::OpEntryPoint) last_entry_point = place;
    if (is_size_mode(one, entry) ||
        (!changes_constant && one.op() == spv::OpDecorate && one[2] == spv::DecorationBuiltIn &&
         one[3] == spv::BuiltInWorkgroupSize))
      editor.replace(place, {});
    if (!changes_constant || !is_size_builtin(module, one)) continue;
    Words composite{one[1], one[2]};
    for (const uint32_t count : size) {
      composite.push_back(editor.new_id());
      editor.insert_before(place, instruction(spv::OpConstant, {module.definition(one[1])[2],
                                                                composite.back(), count}));
    }
    editor.replace(place, instruction(spv::OpConstantComposite, composite));
  }
  editor.insert_after(last_entry_point,
                      instruction(spv::OpExecutionMode,
                                  {entry, spv::ExecutionModeLocalSize, size[0], size[1], size[2]}));
  return editor.finish();
}

}  // namespace

Words with_workgroup_size(const Shader& shader, const Groups& size) {
  const Module module(shader.spirv, shader.label);
  const uint32_t entry = module.entry_point(shader.state.entry_point)[2];
  if (!has_fixed_size(module, entry))
    throw Error::bad_input(
        "--workgroup-size: this shader takes its size from specialization constants; set them with "
        "--spec");
  return with_declared_size(module, entry, size, true);
}

Words without_local_size_id(const Words& spirv, const std::string& entry_point) {
  const Module module(spirv, "the variant");
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    const Instruction& mode = module.instructions()[place];
    if (mode.op() != spv::OpExecutionModeId || mode[2] != spv::ExecutionModeLocalSizeId) continue;
    const uint32_t entry = module.entry_point(entry_point)[2];
    if (mode[1] != entry || !has_fixed_size(module, entry)) continue;
    Editor editor(module);
    Words operands{entry, spv::ExecutionModeLocalSize};
    for (const uint32_t id : mode.from(3)) operands.push_back(module.definition(id)[3]);
    editor.replace(place, instruction(spv::OpExecutionMode, operands));
    return editor.finish();
  }
  return spirv;
}

Words with_other_launch_size(const Shader& shader, const Groups& size) {
  const Module module(shader.spirv, shader.label);
  return with_declared_size(module, module.entry_point(shader.state.entry_point)[2], size, false);
}

}  // namespace vkr::spirv
