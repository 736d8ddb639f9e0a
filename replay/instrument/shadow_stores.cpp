#include "replay/instrument/shadow_stores.h"

#include <unordered_set>

#include "replay/spirv/builder.h"

namespace vkr {

Shader add_shadow_stores(const Shader& shader, uint32_t binding_offset) {
  const spirv::Module module(shader.spirv, shader.label);
  const uint32_t entry = module.entry_point(shader.state.entry_point)[2];
  spirv::Builder editor(module);

  std::unordered_set<uint32_t> variables;
  for (const spirv::Resource& resource : shader.interface.resources)
    if (needs_shadow(resource))
      variables.insert(resource.variables.begin(), resource.variables.end());
  // Each of those variables, and each pointer into one, gets a second id for its shadow copy.
  const spirv::Usage usage = spirv::find_usage(module, entry);
  std::unordered_map<uint32_t, uint32_t> shadow_ids;
  for (const auto& [pointer, root] : std::map(usage.roots.begin(), usage.roots.end()))
    if (variables.contains(root)) shadow_ids[pointer] = editor.new_id();

  const std::vector<spirv::Instruction>& all = module.instructions();
  for (size_t place = 0; place < all.size(); ++place) {
    const spirv::Instruction& original = all[place];
    const uint32_t op = original.op();
    const auto repeat_in_shadow = [&](std::initializer_list<size_t> operands) {
      Words copy = original.copy();
      for (const size_t operand : operands) {
        if (!shadow_ids.contains(original[operand])) return;
        copy[operand] = shadow_ids[original[operand]];
      }
      if (op == spv::OpDecorate && original[2] == spv::DecorationBinding)
        copy.back() += binding_offset;
      editor.insert_after(place, copy);
    };
    if (op == spv::OpDecorate || spirv::is_store(op) || op == spv::OpImageWrite) {
      repeat_in_shadow({1});
    } else if (op == spv::OpVariable) {
      repeat_in_shadow({2});
    } else if (spirv::derives_access(module, original)) {
      repeat_in_shadow({2, 3});
    } else if (spirv::is_atomic_update(op) && shadow_ids.contains(original[3])) {
      // A texel pointer may be used only by atomic instructions. Word 4 holds the memory scope.
      const bool texel = module.definition(original[3]).op() == spv::OpImageTexelPointer;
      editor.insert_after(
          place, texel ? spirv::instruction(spv::OpAtomicExchange,
                                            {original[1], editor.new_id(), shadow_ids[original[3]],
                                             original[4], editor.constant(0), original[2]})
                       : spirv::instruction(spv::OpStore, {shadow_ids[original[3]], original[2]}));
    } else if (op == spv::OpEntryPoint && original[2] == entry) {
      // From SPIR-V 1.4 on, OpEntryPoint must list every global variable that is used.
      Words operands(original.from(1).begin(), original.from(1).end());
      for (const uint32_t id : original.from(4 + original.string(3).size() / 4))
        if (shadow_ids.contains(id)) operands.push_back(shadow_ids[id]);
      editor.replace(place, spirv::instruction(op, operands));
    }
  }
  Shader shadowed = shader;
  shadowed.spirv = editor.finish();
  shadowed.read_interface();
  return shadowed;
}

}  // namespace vkr
