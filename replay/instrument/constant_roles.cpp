#include "replay/instrument/constant_roles.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "common/spirv/usage.h"
#include "replay/spirv/analysis/value_uses.h"

namespace vkr {
namespace {

bool is_invocation_id(uint32_t builtin) {
  return builtin == spv::BuiltInWorkgroupId || builtin == spv::BuiltInGlobalInvocationId ||
         builtin == spv::BuiltInLocalInvocationId || builtin == spv::BuiltInLocalInvocationIndex ||
         builtin == spv::BuiltInSubgroupId || builtin == spv::BuiltInSubgroupLocalInvocationId;
}

bool is_integer_division(uint32_t op) { return op == spv::OpUDiv || op == spv::OpSDiv; }

// Whether the instruction's result is a different function of a float in different ranges.
bool treats_floats_unlike(const spirv::Instruction& one) {
  const uint32_t op = one.op();
  if (op == spv::OpExtInst)
    return (one[4] >= GLSLstd450Round && one[4] <= GLSLstd450Fract) ||
           (one[4] >= GLSLstd450Modf && one[4] <= GLSLstd450SmoothStep &&
            one[4] != GLSLstd450FMix && one[4] != GLSLstd450UMin && one[4] != GLSLstd450SMin) ||
           (one[4] >= GLSLstd450PackSnorm4x8 && one[4] <= GLSLstd450PackHalf2x16) ||
           (one[4] >= GLSLstd450NMin && one[4] <= GLSLstd450NClamp);
  return (op >= spv::OpFOrdEqual && op <= spv::OpFUnordGreaterThanEqual) ||
         (op >= spv::OpIsNan && op <= spv::OpUnordered) || op == spv::OpConvertFToU ||
         op == spv::OpConvertFToS || op == spv::OpFConvert || op == spv::OpFMod ||
         op == spv::OpFRem || op == spv::OpGroupNonUniformFMin || op == spv::OpGroupNonUniformFMax;
}

class RoleFinder {
 public:
  explicit RoleFinder(const Shader& shader)
      : shader_(shader), module_(shader.spirv, shader.label), graph_(find_value_graph(shader)) {
    Words ids;
    for (const spirv::Instruction& one : module_.instructions())
      if (one.op() == spv::OpDecorate && one[2] == spv::DecorationBuiltIn &&
          is_invocation_id(one[3]))
        ids.push_back(one[1]);
    from_ids_ = computed_from(ids);
  }

  std::map<uint32_t, ConstantRole> find() {
    for (const spirv::Instruction& one : module_.instructions()) visit(one);
    for (const uint32_t value : graph_.ending_loops) add_constants(value, ending_loops_);
    const bool has_switches = treats_values_alike();
    std::map<uint32_t, ConstantRole> roles;
    for (const spirv::SpecConstant& constant : shader_.interface.spec_constants) {
      const uint32_t id = constant.id;
      ConstantRole& role = roles[id];
      if (axes_.contains(id)) role.workgroup_axis = axes_.at(id);
      if (constant.type == Scalar::kBool) {
        if (has_switches && !ending_loops_.contains(id)) role.kind = ConstantRole::kSwitch;
      } else if (!is_float(constant.type) && (role.workgroup_axis || dividing_.contains(id))) {
        role.kind = ConstantRole::kDividesWork;
      } else if (lengths_.contains(id) && !compared_.contains(id) && !ending_loops_.contains(id)) {
        role.kind = ConstantRole::kPadding;
      }
    }
    return roles;
  }

 private:
  // What is loaded from an array is data, and does not inherit the meaning of its index.
  spirv::IdSet computed_from(const Words& ids) const {
    return graph_.flow.after(ids, [&](uint32_t from, uint32_t to) {
      const spirv::Instruction value = module_.definition(to);
      return !spirv::derives_pointer(value.op()) || from == value[3];
    });
  }

  // Adds the specialization constants from which `value` is derived, if it is a constant.
  void add_constants(uint32_t value, std::set<uint32_t>& ids) {
    if (!sources_.contains(value)) {
      std::set<uint32_t> found;
      const spirv::Instruction constant = module_.definition(value);
      Words operands;
      if (constant.op() == spv::OpSpecConstantComposite || constant.op() == spv::OpSpecConstantOp)
        operands = constant.id_operands();
      if (constant.op() == spv::OpSpecConstantOp && constant[3] == spv::OpCompositeExtract) {
        const spirv::Instruction whole = module_.definition(constant[4]);
        if (whole.op() == spv::OpSpecConstantComposite && 3 + constant[5] < whole.size())
          operands = {whole[3 + constant[5]]};
      }
      sources_[value] = {};
      for (const uint32_t operand : operands) add_constants(operand, found);
      if (const auto id = module_.decoration(value, spv::DecorationSpecId)) found.insert(*id);
      sources_[value] = std::move(found);
    }
    ids.insert(sources_[value].begin(), sources_[value].end());
  }

  void visit(const spirv::Instruction& one) {
    const uint32_t op = one.op();
    if ((op == spv::OpExecutionModeId && one[2] == spv::ExecutionModeLocalSizeId) ||
        (op == spv::OpSpecConstantComposite &&
         module_.decoration(one[2], spv::DecorationBuiltIn) == spv::BuiltInWorkgroupSize))
      for (size_t axis = 0; axis < 3; ++axis)
        if (const auto id = module_.decoration(one[3 + axis], spv::DecorationSpecId))
          axes_[*id] = axis;
    if (op == spv::OpTypeArray && !module_.decoration(one[1], spv::DecorationArrayStride))
      add_constants(one[3], lengths_);
    if (op >= spv::OpIEqual && op <= spv::OpSLessThanEqual)
      for (const uint32_t operand : one.from(3)) add_constants(operand, compared_);
    if ((is_integer_division(op) || op == spv::OpUMod || op == spv::OpSMod) &&
        from_ids_.contains(one[3]))
      add_constants(one[4], dividing_);
    if (op != spv::OpIMul && op != spv::OpIAdd) return;
    for (const auto& [constant, other] : {std::pair(one[3], one[4]), std::pair(one[4], one[3])}) {
      std::set<uint32_t> ids;
      add_constants(constant, ids);
      if (ids.empty()) continue;
      const bool is_counter = graph_.ending_loops.contains(other);
      if (op == spv::OpIMul ? from_ids_.contains(other)
                            : is_counter && computed_from({one[2]}).contains(other))
        dividing_.merge(ids);
    }
  }

  bool treats_values_alike() const {
    const auto is_plain = [](const spirv::Resource& resource) {
      return !resource.access.read ||
             (resource.kind == spirv::Resource::kStorageBuffer && resource.set != kAddressedSet &&
              std::ranges::all_of(resource.declarations, is_float, &spirv::Declaration::element));
    };
    const auto reads_float_bits = [&](const spirv::Instruction& one) {
      const spirv::Instruction type = module_.definition(module_.type_of(one[3]));
      return one.op() == spv::OpBitcast &&
             (type.op() == spv::OpTypeVector ? module_.definition(type[2]) : type).op() ==
                 spv::OpTypeFloat;
    };
    return std::ranges::all_of(shader_.interface.resources, is_plain) &&
           std::ranges::none_of(module_.instructions(), treats_floats_unlike) &&
           std::ranges::none_of(module_.instructions(), reads_float_bits);
  }

  const Shader& shader_;
  const spirv::Module module_;
  const ValueGraph graph_;
  spirv::IdSet from_ids_;
  std::unordered_map<uint32_t, std::set<uint32_t>> sources_;
  // These hold the ids of specialization constants.
  std::map<uint32_t, size_t> axes_;
  std::set<uint32_t> dividing_;
  std::set<uint32_t> lengths_;
  std::set<uint32_t> compared_;
  std::set<uint32_t> ending_loops_;
};

}  // namespace

std::map<uint32_t, ConstantRole> find_constant_roles(const Shader& shader) {
  return RoleFinder(shader).find();
}

bool keeps_derived_constants(const Shader& shader, const spirv::Specialization& changed) {
  const spirv::Module module(shader.spirv, shader.label);
  const spirv::Types before(module, shader.state.specialization);
  const spirv::Types after(module, changed);
  for (const spirv::Instruction& one : module.instructions()) {
    if (one.op() == spv::OpFunction) break;
    if (one.op() != spv::OpSpecConstantOp) continue;
    const bool is_division = is_integer_division(one[3]);
    if ((is_division || one[3] == spv::OpShiftRightLogical) &&
        before.value(one[2]).value_or(0) != 0 && after.value(one[2]).value_or(0) == 0)
      return false;
    if (!is_division) continue;
    // A division that rounds up adds to its dividend first, and is exact only by chance.
    const spirv::Instruction dividend = module.definition(one[4]);
    if (dividend.op() == spv::OpSpecConstantOp &&
        (dividend[3] == spv::OpIAdd || dividend[3] == spv::OpISub))
      continue;
    const auto is_exact = [&](const spirv::Types& types) {
      const uint64_t divisor = types.value(one[5]).value_or(0);
      return divisor != 0 && types.value(one[4]).value_or(0) % divisor == 0;
    };
    if (is_exact(before) && !is_exact(after)) return false;
  }
  return true;
}

}  // namespace vkr
