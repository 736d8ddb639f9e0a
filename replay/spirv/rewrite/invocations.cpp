#include "replay/spirv/rewrite/invocations.h"

#include "common/spirv/pointers.h"
#include "replay/spirv/analysis/dependence.h"
#include "replay/spirv/rewrite/rewriter.h"

namespace vkr {
namespace {

bool has_narrow_scope(const Analysis& analysis, uint32_t scope) {
  const uint64_t value = analysis.types.value(scope).value_or(spv::ScopeWorkgroup);
  return value == spv::ScopeWorkgroup || value == spv::ScopeSubgroup;
}

// The scope at which an access of the Vulkan memory model makes memory available or visible, or 0.
uint32_t scope_of_access(const spirv::Instruction& one) {
  constexpr uint32_t kOfPointer =
      uint32_t{spv::MemoryAccessMakePointerAvailableMask} | spv::MemoryAccessMakePointerVisibleMask;
  constexpr uint32_t kOfTexel =
      uint32_t{spv::ImageOperandsMakeTexelAvailableMask} | spv::ImageOperandsMakeTexelVisibleMask;
  const uint32_t op = one.op();
  const bool has_scope = (op == spv::OpLoad && (one[4] & kOfPointer) != 0) ||
                         (op == spv::OpStore && (one[3] & kOfPointer) != 0) ||
                         (op == spv::OpImageRead && (one[5] & kOfTexel) != 0) ||
                         (op == spv::OpImageWrite && (one[4] & kOfTexel) != 0);
  return has_scope ? one.id_operands().back() : 0;
}

// How the instruction makes invocations work together, or an empty string.
std::string cooperation_in(const Analysis& analysis, const spirv::Instruction& one) {
  const uint32_t op = one.op();
  const std::string_view name = one.name();
  if (!one.is_known()) return strf("{}, which vkreplay does not know", one.text());
  for (const uint32_t id : analysis.module.used_ids(one)) {
    const spirv::Instruction type = analysis.module.definition(analysis.type_of(id));
    if ((type.op() == spv::OpTypePointer || type.op() == spirv::kTypeUntypedPointer) &&
        type[2] == spv::StorageClassWorkgroup)
      return "shared memory";
    if (const auto builtin = builtin_of(analysis, id);
        builtin &&
        (*builtin < spv::BuiltInNumWorkgroups || *builtin > spv::BuiltInLocalInvocationIndex))
      return "a built-in input other than the ids of the grid";
  }
  if (op == spv::OpControlBarrier ||
      (op == spv::OpMemoryBarrier && has_narrow_scope(analysis, one[1])))
    return "a barrier";
  if (is_subgroup_operation(analysis.module, one)) return "a subgroup operation";
  if (name.starts_with("OpCooperative") || name.starts_with("OpControlBarrier")) return one.text();
  if (name.starts_with("OpAtomic") && has_narrow_scope(analysis, one[one.result_id() != 0 ? 4 : 2]))
    return "an atomic operation within the workgroup";
  if (const uint32_t scope = scope_of_access(one); scope != 0 && has_narrow_scope(analysis, scope))
    return "memory that is coherent only within the workgroup";
  return "";
}

}  // namespace

uint64_t invocations_along(const Shader& shader, size_t axis) {
  return uint64_t{workgroup_size_of(shader)[axis]} * shader.groups[axis];
}

void expect_independent_invocations(const Analysis& analysis) {
  for (const size_t place : analysis.reachable_places())
    if (const std::string how = cooperation_in(analysis, analysis.at(place)); !how.empty())
      refuse(analysis, "its invocations may work together, through " + how, place);
  // These restrict the workgroup size even if no instruction that can run uses them.
  if (!analysis.shader.interface.matrices.empty())
    throw Error::could_not("its invocations may work together, through cooperative matrices");
  for (const spirv::Instruction& one : analysis.module.instructions())
    if (one.op() == spv::OpExecutionMode && one[1] == analysis.entry_function() &&
        (one[2] == spv::ExecutionModeDerivativeGroupQuadsNV ||
         one[2] == spv::ExecutionModeDerivativeGroupLinearNV))
      throw Error::could_not("its invocations may work together, through derivatives");
}

ResourceIndices::ResourceIndices(const Analysis& analysis) {
  const spirv::Module& module = analysis.module;
  const auto add = [&](uint32_t id, bool is_uniform) {
    if (analysis.types.value(id)) return;
    all.push_back(id);
    if (is_uniform) uniform.push_back(id);
  };
  for (const size_t place : analysis.reachable_places()) {
    const spirv::Instruction& chain = analysis.at(place);
    if (!spirv::extends_path(chain.op()) || chain.size() < 5) continue;
    const uint32_t storage = module.definition(chain[1])[2];
    const uint32_t base = module.definition(module.pointee_of(chain[3])).op();
    if (storage == spv::StorageClassPushConstant) {
      for (const uint32_t id : chain.from(4)) add(id, true);
    } else if ((base == spv::OpTypeArray || base == spv::OpTypeRuntimeArray) &&
               (storage == spv::StorageClassUniformConstant ||
                module.decoration(spirv::path_of(module, chain[3]).root, spv::DecorationBinding)) &&
               spirv::path_of(module, chain[3]).indices.empty()) {
      add(chain[4], !module.decoration(chain[2], spv::DecorationNonUniform));
    }
  }
}

}  // namespace vkr
