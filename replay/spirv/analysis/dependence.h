// Finds which values can differ between two invocations because their ids differ. It follows
// operands, memory and the branches that choose between values. When in doubt, a value can differ.
#pragma once

#include "replay/spirv/analysis/branch_regions.h"
#include "replay/spirv/analysis/dominators.h"
#include "replay/spirv/analysis/value_uses.h"

namespace vkr {

// Whether the result is computed from several invocations of a subgroup.
bool is_subgroup_operation(const spirv::Module& module, const spirv::Instruction& instruction);

class Dependence {
 public:
  explicit Dependence(const Analysis& analysis);

  // The values that are one component of a built-in vector, or that hold it.
  Words values_of(spv::BuiltIn which, uint32_t axis) const;
  // The values that can differ between any two invocations, such as the results of atomics.
  Words unpredictable_values() const;
  // `sources`, and all that can differ where they do.
  spirv::IdSet on(Words sources) const;
  // Whether any of `values` can differ where `sources` do.
  bool any_depends_on(const Words& values, Words sources) const;
  // The place of a branch at which a workgroup may split before a barrier, if there is one.
  std::optional<size_t> find_split_before_barrier() const;

 private:
  void add_chosen_values(size_t branch, Words& chosen) const;
  std::optional<size_t> side_of(size_t branch, size_t block) const;
  bool can_repeat(size_t branch) const;
  uint32_t local_variable_of(uint32_t pointer) const;

  const Analysis& analysis_;
  BranchRegions regions_;
  spirv::Dominators dominators_;
  spirv::IdGraph flow_;
  // For each Function or Private variable, the blocks that name it.
  std::map<uint32_t, std::set<size_t>> blocks_of_variable_;
  Words stored_in_callees_;  // The Private variables that functions other than the entry write.
};

}  // namespace vkr
