#include "replay/search/final_round.h"

#include <algorithm>

#include "replay/process/progress.h"

namespace vkr {
namespace {

// A candidate that is further behind the best is unlikely to overtake it.
constexpr double kFinalistLag = 1.05;

std::vector<TriedCandidate*> next_rivals(CandidatePool& pool, const FinalRoundRules& rules,
                                         const std::vector<TriedCandidate*>& judged) {
  // The best is shown even if it gains nothing. One that takes its place must gain.
  const double worst_score = judged.empty() ? rules.worst_score : std::min(rules.worst_score, 1.0);
  std::vector<TriedCandidate*> rivals;
  for (TriedCandidate* one : pool.contenders(rules.filter))
    if (rivals.size() < std::max(rules.rivals, rules.finalists) && one->score < worst_score &&
        std::ranges::count(judged, one) == 0 &&
        (rivals.empty() || one->score <= kFinalistLag * rivals[0]->score))
      rivals.push_back(one);
  return rivals;
}

}  // namespace

FinalRound run_final_round(CandidatePool& pool, const FinalRoundRules& rules) {
  FinalRound round;
  for (std::vector<TriedCandidate*> next;
       !(next = next_rivals(pool, rules, round.judged)).empty();) {
    round.has_given_up = round.judged.size() >= rules.most_judged;
    if (round.has_given_up) break;
    if (!round.judged.empty())
      process::print_message(strf("{} is {}; going on to the next best",
                                  round.last.variants[0].label,
                                  name_of(round.last.variants[0].status())));
    if (next.size() > rules.finalists) {
      process::print_message(strf("measuring the best {} again", next.size()));
      next = pool.time_again(next);
      next.resize(rules.finalists);
    }
    round.last = pool.judge(next);
    round.judged.insert(round.judged.end(), next.begin(), next.end());
    if (std::ranges::any_of(round.last.variants,
                            [&](const VariantResult& one) { return pool.may_win(one); }))
      break;
  }
  return round;
}

}  // namespace vkr
