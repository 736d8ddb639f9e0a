// `coarsen` lets one workgroup do the work of several neighbouring ones, one after another.
#include <algorithm>

#include "replay/spirv/analysis/dependence.h"
#include "replay/spirv/rewrite/id_mapping.h"

namespace vkr {
namespace {

constexpr uint32_t kMostCoarsening = 64;
// Copies of longer code take long to compile, and crowd the instruction cache.
constexpr size_t kMostUnrolledInstructions = 1000;

bool is_variable_in(const spirv::Instruction& one, spv::StorageClass storage) {
  return one.op() == spv::OpVariable && one[3] == storage;
}

void expect_repeatable(const RewriteInput& input) {
  const Analysis& analysis = input.analysis;
  expect_free_workgroups(input, true);
  for (const spirv::Instruction& one : analysis.module.instructions()) {
    if (is_variable_in(one, spv::StorageClassWorkgroup) && one.size() > 4)
      throw Error::could_not("its shared memory is initialised once for each workgroup");
    if (one.op() == spirv::kUntypedVariable || !one.is_known())
      throw Error::could_not("it has {}, whose state may outlast a workgroup's work", one.text());
  }
  // On a GPU, a barrier does not wait for invocations that have ended. Here they would go on.
  if (const auto split = Dependence(analysis).find_split_before_barrier())
    refuse(analysis, "it is not certain that a whole workgroup reaches each barrier", *split);
}

std::vector<std::string> propose_factors(const RewriteInput& input) {
  // Fewer workgroups than this leave a part of a GPU idle.
  constexpr double kLeastWorkgroups = 128;
  expect_repeatable(input);
  const Groups& groups = input.analysis.shader.groups;
  const size_t axis = std::ranges::max_element(groups) - groups.begin();
  std::vector<std::string> values;
  for (const uint32_t factor : {2, 4})
    if (1.0 * groups[0] * groups[1] * groups[2] >= kLeastWorkgroups * factor)
      values.push_back(strf("{}{}", factor, std::array{"", "y", "z"}[axis]));
  if (values.empty()) throw Error::could_not("its grid has too few workgroups to gain from it");
  return values;
}

Rewritten coarsen(const RewriteInput& input, const std::string& value) {
  const size_t letter = std::string_view("xyz").find(value.back());
  const uint32_t axis = letter != std::string_view::npos ? letter : 0;
  const uint32_t factor =
      rewrite_number(value.substr(0, value.size() - (letter != std::string_view::npos ? 1 : 0)), 2,
                     kMostCoarsening);
  expect_repeatable(input);

  const Analysis& analysis = input.analysis;
  const std::vector<size_t> places = analysis.places();
  std::set<uint32_t> used;
  for (const size_t place : places)
    for (const uint32_t id : analysis.module.used_ids(analysis.at(place))) used.insert(id);
  Rewriter out(input);
  IdMapping mapping(out, analysis);
  const auto run_one = [&](const Components& workgroup, const Components& counts) {
    bool has_shared_memory = false;
    for (const uint32_t id : used) {
      const spirv::Instruction one = analysis.module.definition(id);
      if (is_variable_in(one, spv::StorageClassPrivate) && one.size() > 4)
        out.statement(spv::OpStore, {id, one[4]});
      has_shared_memory = has_shared_memory || is_variable_in(one, spv::StorageClassWorkgroup);
    }
    mapping.run_original(mapping.in_workgroup(workgroup, counts));
    if (!has_shared_memory) return;
    const uint32_t scope = out.constant(spv::ScopeWorkgroup);
    out.statement(spv::OpControlBarrier,
                  {scope, scope,
                   out.constant(uint32_t{spv::MemorySemanticsAcquireReleaseMask} |
                                spv::MemorySemanticsWorkgroupMemoryMask)});
  };
  mapping.wrap([&] {
    const Cover cover(out, axis, 1, factor);
    Components counts = mapping.launched(spv::BuiltInNumWorkgroups);
    counts[axis] = cover.total(counts[axis]);
    Components workgroup = mapping.launched(spv::BuiltInWorkgroupId);
    const uint32_t first = out.times(workgroup[axis], factor);
    out.loop(
        out.constant(0), out.constant(factor), out.constant(1),
        [&](uint32_t step) {
          workgroup[axis] = out.uint_op(spv::OpIAdd, {first, step});
          out.if_then(cover.is_within(workgroup[axis], counts[axis]),
                      [&] { run_one(workgroup, counts); });
        },
        places.size() * factor <= kMostUnrolledInstructions ? spv::LoopControlUnrollMask
                                                            : spv::LoopControlDontUnrollMask);
  });
  return out.finish_rewrite(
      strf("each workgroup does the work of {} in {}", factor, "xyz"[axis]),
      strf("loop over {0} neighbouring workgroups in {1}, and divide the grid in {1} by {0}",
           factor, "xyz"[axis]));
}

}  // namespace

RewriteKind coarsen_rewrite() {
  return {"coarsen", "N", RewriteKind::kWorkOfWorkgroup, propose_factors, coarsen};
}

}  // namespace vkr
