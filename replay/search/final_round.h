// Chooses a search's finalists, and gives them every check. `tune`, `pgo` and `optimize` all end
// so.
#pragma once

#include <cmath>

#include "replay/search/candidate_pool.h"

namespace vkr {

struct FinalRoundRules {
  size_t finalists = 1;  // So many are judged together.
  // If this is more than `finalists`, so many of the best are first timed against each other.
  size_t rivals = 4;
  size_t most_judged = 16;
  double worst_score = HUGE_VAL;  // A finalist must score less.
  CandidateFilter filter;
};

struct FinalRound {
  std::vector<TriedCandidate*> judged;  // In order. Each has its `judged` result.
  Comparison last;                      // That of the last ones.
  bool has_given_up = false;            // `most_judged` has ended it.
};

// The best of many noisy measurements is too good, so the best candidates are measured afresh, and
// only then checked on other inputs. If that rules them all out, the next best take their place.
FinalRound run_final_round(CandidatePool& pool, const FinalRoundRules& rules);

}  // namespace vkr
