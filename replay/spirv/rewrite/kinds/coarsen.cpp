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
  for (const spirv::Instruction& one : analysis.module.instructions())
    if (one.op() == spirv::kUntypedVariable || !one.is_known())
      throw Error::could_not("it has {}, whose state may outlast a workgroup's work", one.text());
  // On a GPU, a barrier does not wait for invocations that have ended. Here they would go on.
  if (const auto split = Dependence(analysis).find_split_before_barrier())
    refuse(analysis, "it is not certain that a whole workgroup reaches each barrier", *split);
}

// Emits what makes a workgroup that has run the shader as good as a new one.
class WorkgroupReset {
 public:
  WorkgroupReset(Rewriter& out, const Analysis& analysis) : out_(out), analysis_(analysis) {
    for (const spirv::Instruction& one : analysis.module.instructions())
      if (one.op() == spv::OpMemoryModel) has_vulkan_model_ = one[2] == spv::MemoryModelVulkan;
    for (const size_t place : analysis.places()) {
      const spirv::Instruction& one = analysis.at(place);
      // The barrier also brings together a subgroup whose invocations returned at different places.
      needs_barrier_ = needs_barrier_ || is_subgroup_operation(analysis.module, one) ||
                       one.is_matrix_operation();
      for (const uint32_t id : analysis.module.used_ids(one)) {
        const spirv::Instruction variable = analysis.module.definition(id);
        const bool is_shared = is_variable_in(variable, spv::StorageClassWorkgroup);
        needs_barrier_ = needs_barrier_ || is_shared;
        if (variable.size() <= 4) continue;
        if (is_shared) zeroed_.insert(id);
        if (is_variable_in(variable, spv::StorageClassPrivate)) initial_values_[id] = variable[4];
      }
    }
  }

  void emit() {
    for (const auto& [variable, value] : initial_values_)
      out_.statement(spv::OpStore, {variable, value});
    if (needs_barrier_) barrier();
    for (const uint32_t variable : zeroed_) clear(variable);
    if (!zeroed_.empty()) barrier();
  }

 private:
  void barrier() {
    uint32_t semantics =
        uint32_t{spv::MemorySemanticsAcquireReleaseMask} | spv::MemorySemanticsWorkgroupMemoryMask;
    if (has_vulkan_model_)
      semantics |=
          uint32_t{spv::MemorySemanticsMakeAvailableMask} | spv::MemorySemanticsMakeVisibleMask;
    const uint32_t scope = out_.constant(spv::ScopeWorkgroup);
    out_.statement(spv::OpControlBarrier, {scope, scope, out_.constant(semantics)});
  }

  // Vulkan allows no other initializer of shared memory than zero. The invocations divide an array
  // among them.
  void clear(uint32_t variable) {
    const Groups size = workgroup_size_of(analysis_.shader);
    const spirv::Instruction type =
        analysis_.module.definition(analysis_.module.pointee_of(variable));
    const bool is_array = type.op() == spv::OpTypeArray;
    const std::optional<uint64_t> length = is_array ? analysis_.types.value(type[3]) : 1;
    if (!length) throw Error::could_not("the length of a shared array could not be evaluated");
    const uint32_t part = is_array ? type[2] : type[1];
    out_.loop(out_.position_in(spv::BuiltInLocalInvocationId, {}, size), out_.constant(*length),
              out_.constant(size[0] * size[1] * size[2]), [&](uint32_t index) {
                Words store{variable, out_.null_constant(part)};
                if (is_array)
                  store[0] = out_.value(spv::OpAccessChain,
                                        out_.pointer_type(spv::StorageClassWorkgroup, part),
                                        {variable, index});
                if (has_vulkan_model_) store.push_back(spv::MemoryAccessNonPrivatePointerMask);
                out_.statement(spv::OpStore, store);
              });
  }

  Rewriter& out_;
  const Analysis& analysis_;
  bool has_vulkan_model_ = false;
  bool needs_barrier_ = false;
  std::map<uint32_t, uint32_t> initial_values_;  // Of Private variables.
  std::set<uint32_t> zeroed_;                    // The shared variables that have an initializer.
};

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
  Rewriter out(input);
  IdMapping mapping(out, analysis);
  WorkgroupReset reset(out, analysis);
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
          out.if_then(cover.is_within(workgroup[axis], counts[axis]), [&] {
            out.if_then(out.bool_op(spv::OpINotEqual, {step, out.constant(0)}),
                        [&] { reset.emit(); });
            mapping.run_original(mapping.in_workgroup(workgroup, counts));
          });
        },
        analysis.places().size() * factor <= kMostUnrolledInstructions
            ? spv::LoopControlUnrollMask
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
