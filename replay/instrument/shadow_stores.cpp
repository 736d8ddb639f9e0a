#include "replay/instrument/shadow_stores.h"

#include <unordered_set>

#include "replay/spirv/builder.h"

namespace vkr {
namespace {

// Emits stores of the integers within `value`, which has the given type, through `pointer`.
void store_integers(spirv::Builder& code, const spirv::Module& module, const spirv::Types& types,
                    uint32_t storage, uint32_t type, uint32_t pointer, uint32_t value) {
  constexpr uint64_t kMaxMembers = 256;
  if (is_float(types.scalar(type))) return;
  const spirv::Instruction declared = module.definition(type);
  const bool is_struct = declared.op() == spv::OpTypeStruct;
  uint64_t members = is_struct ? declared.size() - 2 : 0;
  if (declared.op() == spv::OpTypeArray) members = types.value(declared[3]).value_or(0);
  if (types.scalar(type) != Scalar::kUnknown || members == 0 || members > kMaxMembers)
    return code.statement(spv::OpStore, {pointer, value});
  for (uint32_t i = 0; i < members; ++i) {
    const uint32_t member = declared[is_struct ? 2 + i : 2];
    const uint32_t to = code.value(spv::OpAccessChain, code.pointer_type(storage, member),
                                   {pointer, code.constant(i)});
    store_integers(code, module, types, storage, member, to,
                   code.value(spv::OpCompositeExtract, member, {value, i}));
  }
}

bool is_non_writable_decoration(const spirv::Instruction& instruction) {
  return (instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationNonWritable) ||
         (instruction.op() == spv::OpMemberDecorate &&
          instruction[3] == spv::DecorationNonWritable);
}

}  // namespace

Shader add_shadow_stores(const Shader& shader, uint32_t binding_offset, Shadowed accesses,
                         const std::function<bool(const spirv::Resource&)>& chosen,
                         const std::set<size_t>& places) {
  const spirv::Module module(shader.spirv, shader.label);
  const uint32_t entry = module.entry_point(shader.state.entry_point)[2];
  const spirv::Types types(module, shader.state.specialization);
  spirv::Builder editor(module);

  std::unordered_set<uint32_t> variables;
  for (const spirv::Resource& resource : shader.interface.resources)
    if (chosen(resource)) variables.insert(resource.variables.begin(), resource.variables.end());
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
    const auto pointer_type = [&](size_t operand) {
      return module.definition(module.type_of(original[operand]));
    };
    const bool stores = spirv::is_store(op) || op == spv::OpImageWrite;
    const bool loads = op == spv::OpLoad || op == spv::OpAtomicLoad;
    if (!places.empty() && !places.contains(place) &&
        (loads || stores || spirv::is_atomic_update(op)))
      continue;
    if (accesses == Shadowed::kLoads && is_non_writable_decoration(original)) {
      editor.replace(place, {});
    } else if (accesses == Shadowed::kLoads && (loads || stores)) {
      if (loads && shadow_ids.contains(original[3]))
        editor.insert_after(
            place, spirv::instruction(spv::OpStore, {shadow_ids[original[3]], original[2]}));
    } else if (accesses == Shadowed::kIntegerStores && (stores || spirv::is_atomic_update(op)) &&
               shadow_ids.contains(original[stores ? 1 : 3])) {
      const size_t operand = stores ? 1 : 3;
      const spirv::Instruction type = pointer_type(operand);
      if (op == spv::OpStore || !stores) {
        store_integers(editor, module, types, type[2], type[3], shadow_ids[original[operand]],
                       original[2]);
        editor.insert_after(place, editor.take_code());
      } else if (!is_float(types.scalar(type[3]))) {
        repeat_in_shadow({1});
      }
    } else if (op == spv::OpDecorate || stores) {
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
