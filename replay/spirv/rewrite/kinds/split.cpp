// `split` gives each value of an id that has few a copy of the code, in which that id is a
// constant. A driver can then address a descriptor that the id chooses directly.
#include "replay/spirv/analysis/dependence.h"
#include "replay/spirv/rewrite/id_mapping.h"
#include "replay/spirv/rewrite/invocations.h"

namespace vkr {
namespace {

// The driver compiles each copy.
constexpr uint64_t kMostCopies = 8;
constexpr std::string_view kAxisNames = "xyz";

bool has_few_values(const Shader& shader, uint32_t axis) {
  const uint64_t count = invocations_along(shader, axis);
  return count > 1 && count <= kMostCopies;
}

// Where a workgroup has several values of the id, its invocations run different copies.
void expect_splittable(const Analysis& analysis, uint32_t axis) {
  if (!has_few_values(analysis.shader, axis))
    throw Error::could_not("its id in {} has {}, and not 2 to {}", kAxisNames[axis],
                           count_text(invocations_along(analysis.shader, axis), "value"),
                           kMostCopies);
  if (workgroup_size_of(analysis.shader)[axis] > 1) expect_independent_invocations(analysis);
}

std::vector<std::string> propose_axis(const RewriteInput& input) {
  const Analysis& analysis = input.analysis;
  const Words indices = ResourceIndices(analysis).all;
  for (const uint32_t axis : {2, 1, 0}) {
    if (indices.empty() || !has_few_values(analysis.shader, axis)) continue;
    const Dependence dependence(analysis);
    for (const spv::BuiltIn which :
         {spv::BuiltInWorkgroupId, spv::BuiltInLocalInvocationId, spv::BuiltInGlobalInvocationId})
      if (dependence.any_depends_on(indices, dependence.values_of(which, axis))) {
        expect_splittable(analysis, axis);
        return {{kAxisNames[axis]}};
      }
  }
  throw Error::could_not("no id with few values chooses a descriptor or a push constant");
}

Rewritten split_by_id(const RewriteInput& input, const std::string& value) {
  if (value.size() != 1 || kAxisNames.find(value) == std::string_view::npos)
    throw Error::bad_input("\"{}\" is none of x, y and z", value);
  const auto axis = static_cast<uint32_t>(kAxisNames.find(value));
  const Analysis& analysis = input.analysis;
  expect_splittable(analysis, axis);
  const auto count = static_cast<uint32_t>(invocations_along(analysis.shader, axis));
  const uint32_t side = workgroup_size_of(analysis.shader)[axis];

  Rewriter out(input);
  IdMapping mapping(out, analysis);
  mapping.wrap([&] {
    const IdMapping::Ids launched{mapping.launched(spv::BuiltInWorkgroupId),
                                  mapping.launched(spv::BuiltInLocalInvocationId),
                                  mapping.launched(spv::BuiltInGlobalInvocationId),
                                  mapping.launched(spv::BuiltInNumWorkgroups)};
    // A driver knows that a branch on the workgroup's id is uniform.
    const uint32_t id = (side == 1 ? launched.workgroup : launched.global)[axis];
    const std::function<void(uint32_t)> emit_copies_from = [&](uint32_t first) {
      // This copy serves a larger grid.
      if (first == count) return mapping.run_original(launched);
      IdMapping::Ids ids = launched;
      ids.workgroup[axis] = out.constant(first / side);
      ids.local[axis] = out.constant(first % side);
      ids.global[axis] = out.constant(first);
      out.if_then(
          out.bool_op(spv::OpIEqual, {id, ids.global[axis]}), [&] { mapping.run_original(ids); },
          [&] { emit_copies_from(first + 1); });
    };
    emit_copies_from(0);
  });
  return out.finish_rewrite(
      strf("each of the {} values of the id in {} has a copy of the code", count, value),
      strf("branch on the id in {}, and use a constant for it in each branch", value));
}

}  // namespace

RewriteKind split_rewrite() {
  return {"split", "AXIS", RewriteKind::kCopies, propose_axis, split_by_id};
}

}  // namespace vkr
