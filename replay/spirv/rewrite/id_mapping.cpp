#include "replay/spirv/rewrite/id_mapping.h"

#include <algorithm>

#include "common/spirv/pointers.h"
#include "replay/spirv/analysis/value_uses.h"

namespace vkr {
namespace {

bool is_coherent(uint32_t decoration) {
  return decoration == spv::DecorationCoherent || decoration == spv::DecorationVolatile;
}

// Where the variable behind a pointer is not known, any coherent declaration may be the one.
bool may_be_coherent(const Analysis& analysis, uint32_t pointer) {
  const spirv::Module& module = analysis.module;
  const spirv::PointerPath path = spirv::path_of(module, pointer);
  const bool is_known = module.definition(path.root).op() == spv::OpVariable;
  std::map<uint32_t, uint32_t> members;  // The member that is taken from each struct on the way.
  uint32_t type = module.pointee_of(path.root);
  for (const uint32_t id : path.indices) {
    members[type] = analysis.types.value(id).value_or(0);
    type = analysis.layout.part(type, members[type]).first;
  }
  return std::ranges::any_of(module.instructions(), [&](const spirv::Instruction& one) {
    if (one.op() == spv::OpDecorate && is_coherent(one[2])) return !is_known || one[1] == path.root;
    if (one.op() != spv::OpMemberDecorate || !is_coherent(one[3])) return false;
    return !is_known || one[1] == type || (members.contains(one[1]) && members[one[1]] == one[2]);
  });
}

// Whether the instruction can see what another workgroup writes during the dispatch.
bool observes_other_workgroups(const Analysis& analysis, const spirv::Instruction& read) {
  constexpr uint32_t kVisibleLoad =
      uint32_t{spv::MemoryAccessVolatileMask} | spv::MemoryAccessMakePointerVisibleMask;
  constexpr uint32_t kVisibleTexel =
      uint32_t{spv::ImageOperandsVolatileTexelMask} | spv::ImageOperandsMakeTexelVisibleMask;
  const spirv::Module& module = analysis.module;
  if (read.op() == spv::OpImageRead) {
    const spirv::Instruction image = module.definition(read[3]);
    return (read[5] & kVisibleTexel) != 0 ||
           may_be_coherent(analysis, image.op() == spv::OpLoad ? image[3] : read[3]);
  }
  if (!spirv::is_load(read.op()) && !spirv::is_atomic_update(read.op())) return false;
  const uint32_t storage = module.definition(module.type_of(read[3]))[2];
  if (storage != spv::StorageClassStorageBuffer && storage != spv::StorageClassUniform &&
      storage != spv::StorageClassPhysicalStorageBuffer && storage != spv::StorageClassImage)
    return false;
  return read.name().starts_with("OpAtomic") ||
         (read.op() == spv::OpLoad && (read[4] & kVisibleLoad) != 0) ||
         may_be_coherent(analysis, read[3]);
}

}  // namespace

void expect_free_workgroups(const RewriteInput& input, bool changes_grid) {
  const Analysis& analysis = input.analysis;
  if ((analysis.shader.state.flags & VK_PIPELINE_CREATE_DISPATCH_BASE_BIT) != 0)
    throw Error::could_not("its pipeline is for dispatches with a base group");
  if (changes_grid && input.folder != nullptr && input.folder->capture().indirect)
    throw Error::could_not("the dispatch is indirect, so its grid cannot be changed");
  for (const spirv::Instruction& one : analysis.module.instructions())
    if (one.op() == spv::OpMemberDecorate && one[3] == spv::DecorationBuiltIn &&
        one[4] >= spv::BuiltInNumWorkgroups && one[4] <= spv::BuiltInLocalInvocationIndex)
      throw Error::could_not("it declares a built-in id as a member of a struct");
  const spirv::IdSet ending_loops = find_value_graph(analysis.shader).ending_loops;
  for (const size_t place : analysis.reachable_places())
    if (const spirv::Instruction& one = analysis.at(place);
        ending_loops.contains(one.result_id()) && observes_other_workgroups(analysis, one))
      refuse(analysis, "a loop may wait for another workgroup", place);
}

IdMapping::IdMapping(Rewriter& out, const Analysis& analysis)
    : out_(out), size_(workgroup_size_of(analysis.shader)) {
  out.result.rewriting.keeps_accesses = false;
  for (const spv::BuiltIn which :
       {spv::BuiltInWorkgroupId, spv::BuiltInLocalInvocationId, spv::BuiltInGlobalInvocationId,
        spv::BuiltInNumWorkgroups, spv::BuiltInLocalInvocationIndex}) {
    const auto loads = find_builtin_loads(analysis, which);
    if (!loads) throw Error::could_not("it uses a pointer to a built-in id for more than a load");
    if (loads->empty()) continue;
    const uint32_t type =
        which == spv::BuiltInLocalInvocationIndex ? out.uint_type() : out.uvec_type(3);
    const uint32_t variable = variables_[which] = out.global(spv::StorageClassPrivate, type);
    for (const BuiltinLoad& load : *loads)
      out.replace_load(load, out.value(spv::OpLoad, type, {variable}));
  }
}

Components IdMapping::launched(spv::BuiltIn which) {
  return {out_.builtin(which, 0), out_.builtin(which, 1), out_.builtin(which, 2)};
}

IdMapping::Ids IdMapping::in_workgroup(const Components& workgroup,
                                       const Components& workgroup_count) {
  Ids ids{workgroup, launched(spv::BuiltInLocalInvocationId), {}, workgroup_count};
  for (size_t axis = 0; axis < 3; ++axis)
    ids.global[axis] =
        out_.uint_op(spv::OpIAdd, {out_.times(workgroup[axis], size_[axis]), ids.local[axis]});
  return ids;
}

void IdMapping::run_original(const Ids& ids) {
  for (const auto& [which, variable] : variables_) {
    const Components& parts = which == spv::BuiltInWorkgroupId          ? ids.workgroup
                              : which == spv::BuiltInGlobalInvocationId ? ids.global
                              : which == spv::BuiltInNumWorkgroups      ? ids.workgroup_count
                                                                        : ids.local;
    uint32_t value = parts[2];
    if (which == spv::BuiltInLocalInvocationIndex)
      for (const size_t axis : {1, 0})
        value = out_.uint_op(spv::OpIAdd, {out_.times(value, size_[axis]), parts[axis]});
    else
      value =
          out_.value(spv::OpCompositeConstruct, out_.uvec_type(3), {parts.begin(), parts.end()});
    out_.statement(spv::OpStore, {variable, value});
  }
  out_.call(out_.entry(), {});
}

void IdMapping::wrap(const std::function<void()>& body) {
  out_.wrap_entry(out_.procedure({}, [&](const Words&) { body(); }));
}

// The shader sees only the new count. What is needed to get the old one back has few values, so it
// is a specialization constant. If it is 0, the driver removes the test.
Cover::Cover(Rewriter& rewriter, uint32_t axis, uint32_t old_size, uint32_t size)
    : out(rewriter), new_size(size) {
  using Op = Expression::Op;
  const auto apply = [](Op op, const Expression& a, double b) {
    return Expression::apply(op, {a, Expression::number(b)});
  };
  const Expression old_total = apply(Op::kMultiply, out.groups(axis), old_size);
  const Expression count = Expression::apply(Op::kCeil, {apply(Op::kDivide, old_total, new_size)});
  out.assume(apply(Op::kLessOrEqual, old_total, UINT32_MAX - new_size));
  out.set_groups(axis, count);
  if (old_size % new_size != 0)
    excess = out.constant_for_dispatch(
        Expression::apply(Op::kSubtract, {apply(Op::kMultiply, count, new_size), old_total}));
}

uint32_t Cover::total(uint32_t new_count) const {
  const uint32_t covered = out.times(new_count, new_size);
  return excess == 0 ? covered : out.uint_op(spv::OpISub, {covered, excess});
}

uint32_t Cover::is_within(uint32_t position, uint32_t total) const {
  if (excess == 0) return out.bool_constant(true);
  return out.bool_op(spv::OpLogicalOr, {out.bool_op(spv::OpIEqual, {excess, out.constant(0)}),
                                        out.bool_op(spv::OpULessThan, {position, total})});
}

}  // namespace vkr
