// `regroup` runs each of the original's invocations once, with its own ids, in workgroups of
// another size.
#include <algorithm>

#include "common/format/selector.h"
#include "replay/spirv/analysis/dependence.h"
#include "replay/spirv/rewrite/id_mapping.h"
#include "replay/spirv/rewrite/invocations.h"
#include "replay/spirv/workgroup_size.h"

namespace vkr {
namespace {

constexpr uint32_t kLargestWorkgroup = 4096;

// A driver may choose subgroups of 64 where the device reports fewer.
uint32_t largest_subgroup(const RewriteInput& input) {
  return std::max({64U, input.analysis.shader.state.required_subgroup_size,
                   input.folder != nullptr ? input.folder->capture().device.subgroup_size : 0});
}

// The workgroup sizes with which a shader keeps its meaning.
class AllowedSizes {
 public:
  explicit AllowedSizes(const RewriteInput& input)
      : old_(workgroup_size_of(input.analysis.shader)), subgroup_(largest_subgroup(input)) {
    const Analysis& analysis = input.analysis;
    expect_independent_invocations(analysis);
    expect_free_workgroups(input, true);
    const Words indices = ResourceIndices(analysis).uniform;
    if (indices.empty()) return;
    const Dependence dependence(analysis);
    const auto decides_index = [&](spv::BuiltIn which, uint32_t axis) {
      return dependence.any_depends_on(indices, dependence.values_of(which, axis));
    };
    if (dependence.any_depends_on(indices, dependence.unpredictable_values()))
      throw Error::could_not(
          "an index of a descriptor or of a push constant depends on an atomic operation or a "
          "clock");
    for (uint32_t axis = 0; axis < 3; ++axis) {
      const bool by_global = decides_index(spv::BuiltInGlobalInvocationId, axis);
      by_workgroup_[axis] = by_global || decides_index(spv::BuiltInWorkgroupId, axis);
      by_invocation_[axis] =
          old_[axis] > 1 && (by_global || decides_index(spv::BuiltInLocalInvocationId, axis) ||
                             decides_index(spv::BuiltInLocalInvocationIndex, axis));
    }
  }

  // Applications do pick a descriptor by a local id, such as a video's plane by z. That works while
  // a subgroup has one value of that id.
  std::string why_not(const Groups& size) const {
    if (size == old_) return "the shader has that size already";
    for (uint32_t axis = 0, below = 1; axis < 3; below *= size[axis++])
      if ((by_workgroup_[axis] && old_[axis] % size[axis] != 0) ||
          (by_invocation_[axis] && size[axis] > 1 && below % subgroup_ != 0))
        return strf(
            "an index of a descriptor or of a push constant depends on the id in {}, and would "
            "differ among invocations that run together",
            "xyz"[axis]);
    return "";
  }

 private:
  Groups old_;
  uint32_t subgroup_;
  std::array<bool, 3> by_workgroup_{};
  std::array<bool, 3> by_invocation_{};
};

std::vector<std::string> propose_sizes(const RewriteInput& input) {
  const AllowedSizes allowed(input);
  const Shader& shader = input.analysis.shader;
  const Groups old = workgroup_size_of(shader);
  const auto total = [&](size_t axis) { return invocations_along(shader, axis); };
  std::vector<Groups> sizes;
  if (total(0) > 1 && total(1) > 1) {
    sizes = {{16, 8, 1},  {32, 8, 1}, {8, 16, 1}, {16, 16, 1}, {32, 16, 1},     {64, 1, 1},
             {256, 1, 1}, {8, 8, 1},  {64, 4, 1}, {4, 32, 1},  {16, 8, old[2]}, {64, 1, old[2]}};
  } else {
    // Each lies along the lowest axis that has room for it.
    for (const uint32_t length : {128, 256, 64, 512, 32})
      for (size_t axis = 0; axis < 3; ++axis)
        if (total(axis) >= length) {
          sizes.emplace_back(Groups{1, 1, 1})[axis] = length;
          break;
        }
  }
  std::vector<std::string> values;
  for (const Groups& size : sizes) {
    const bool is_mostly_used = size[0] < 2 * total(0) && size[1] < 2 * total(1);
    if (is_mostly_used && allowed.why_not(size).empty() &&
        std::ranges::count(values, groups_text(size)) == 0)
      values.push_back(groups_text(size));
  }
  if (values.empty()) throw Error::could_not("no usual workgroup size suits its grid");
  return values;
}

Rewritten regroup(const RewriteInput& input, const std::string& value) {
  const Groups size = parse_groups(value);
  if (const double volume = 1.0 * size[0] * size[1] * size[2];
      volume == 0 || volume > kLargestWorkgroup)
    throw Error::bad_input("a workgroup must have 1 to {} invocations", kLargestWorkgroup);
  if (const std::string why = AllowedSizes(input).why_not(size); !why.empty())
    throw Error::could_not("{}", why);

  const Groups old = workgroup_size_of(input.analysis.shader);
  Rewriter out(input);
  IdMapping mapping(out, input.analysis);
  mapping.wrap([&] {
    const Components counts = mapping.launched(spv::BuiltInNumWorkgroups);
    IdMapping::Ids ids{.global = mapping.launched(spv::BuiltInGlobalInvocationId)};
    uint32_t runs = out.bool_constant(true);
    for (uint32_t axis = 0; axis < 3; ++axis) {
      if (old[axis] == size[axis]) {
        ids.workgroup[axis] = out.builtin(spv::BuiltInWorkgroupId, axis);
        ids.local[axis] = out.builtin(spv::BuiltInLocalInvocationId, axis);
        ids.workgroup_count[axis] = counts[axis];
        continue;
      }
      const Cover cover(out, axis, old[axis], size[axis]);
      const uint32_t total = cover.total(counts[axis]);
      const uint32_t side = out.constant(old[axis]);
      runs = out.bool_op(spv::OpLogicalAnd, {runs, cover.is_within(ids.global[axis], total)});
      ids.workgroup[axis] = out.uint_op(spv::OpUDiv, {ids.global[axis], side});
      ids.local[axis] = out.uint_op(spv::OpUMod, {ids.global[axis], side});
      ids.workgroup_count[axis] = out.uint_op(spv::OpUDiv, {total, side});
    }
    out.if_then(runs, [&] { mapping.run_original(ids); });
  });
  Rewritten done = out.finish_rewrite(
      strf("runs the same invocations in workgroups of {} in place of {}", groups_text(size),
           groups_text(old)),
      strf("declare a workgroup size of {}, and scale the grid to match", groups_text(size)));
  done.shader.spirv = spirv::with_other_launch_size(done.shader, size);
  done.shader.state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  return done;
}

}  // namespace

RewriteKind regroup_rewrite() {
  return {"regroup", "X,Y,Z", RewriteKind::kWorkgroupSize, propose_sizes, regroup};
}

}  // namespace vkr
