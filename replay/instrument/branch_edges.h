// Finds out which ways the branches that depend on a shader's inputs have gone. A variant that
// lacks a way which the captured shader never went has deleted code that no input has tested.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

class BranchEdges {
 public:
  explicit BranchEdges(const Analysis& analysis);

  // `analysis` must be the one that the constructor got. Each run's report goes to add_run().
  InstrumentedShader instrument(const Analysis& analysis, const Capture& capture) const;
  void add_run(const Words& report);

  // Call these on the captured shader's edges.
  // Whether further runs could still leave find_deleted() with something to return.
  bool may_be_deleted_in(const BranchEdges& variant) const;
  // Returns the line of a branch that has run and never gone one of its ways, if the variant has no
  // branch or selection in its place.
  std::optional<spirv::SourceLine> find_deleted(const BranchEdges& variant) const;

 private:
  struct Edge {
    size_t block = 0;
    uint32_t target = 0;
    std::set<std::string> inputs;  // Of the condition, as find_inputs_of() names them.
    bool leads_to_work = false;    // And not just to a merge block or a return.
    spirv::SourceLine where;
    bool was_taken = false;
    bool has_run = false;  // Whether any edge of the block was taken.
  };

  // The inputs on which the variant has fewer branches, and no further selections instead.
  std::set<std::string> inputs_that_lose_branches(const BranchEdges& variant) const;
  size_t count_untaken(const std::string& input, bool only_to_work) const;

  std::vector<Edge> edges_;  // Edge n sets word n of the report.
  // For each input, how many edges depend on it, and how many instructions such as OpSelect or
  // min().
  std::map<std::string, std::pair<size_t, size_t>> uses_;
  size_t functions_ = 0;
};

}  // namespace vkr
