// Finds out whether an input runs the code in which a variant differs from the captured shader, and
// the code that it deletes. If no input does, then equal outputs say nothing about the edit.
#pragma once

#include "replay/instrument/branch_edges.h"
#include "replay/worker/instrumented_run.h"

namespace vkr {

class EditCoverage {
 public:
  struct Untested {
    // In the captured shader if the code is deleted. It is not known without line information.
    spirv::SourceLine where;
    bool is_deleted = false;
  };

  EditCoverage(Replayer& replayer, const Shader& captured, const Shader& variant);

  // Runs on the input that is loaded, unless the matter is settled. `adapt` must give a program the
  // constants of that input.
  void run(const std::function<void(Program&)>& adapt);
  // Whether the runs so far have tested the edit, whatever further runs do.
  bool is_settled() const { return !marked_ && !branches_; }
  std::optional<Untested> untested() const;

 private:
  struct Branches {
    BranchEdges of_captured;
    BranchEdges of_variant;
  };

  std::optional<InstrumentedRun> marked_;
  spirv::SourceLine where_;  // The first of the differences.
  std::optional<Branches> branches_;
  std::optional<InstrumentedRun> captured_edges_;
  std::optional<InstrumentedRun> variant_edges_;
};

}  // namespace vkr
