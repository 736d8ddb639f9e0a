// A source file with what `branches` counted on each line, for the text and the HTML listing.
#pragma once

#include "replay/model/instrumented.h"

namespace vkr::report {

// "12.5% taken, uniform". Inlining and unrolling copy a branch, and its copies are summed.
std::string branch_text(const std::vector<const BranchCount*>& copies);

struct AnnotatedLine {
  uint64_t number = 0;
  std::string text;
  std::optional<uint64_t> invocations;  // None if the line has no code.
  double share = 0;                     // Of all executed instructions.
  std::string branches;

  std::string invocations_text() const;
  // Empty if the share is too small to show.
  std::string share_text() const;
};

std::vector<AnnotatedLine> annotate(const SourceCounts& source,
                                    const std::vector<BranchCount>& branches);

}  // namespace vkr::report
