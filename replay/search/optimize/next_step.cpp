#include "replay/search/optimize/next_step.h"

#include <algorithm>
#include <utility>

namespace vkr {
namespace {

// With a short limit, the costliest target still gets two batches.
constexpr size_t kLeastSteps = 2;

// The checks will overlap as much as the steps have.
double time_for_finalists_s(const std::vector<SearchProgress>& searches, double elapsed_s) {
  double spent_s = 0;
  double total_s = 0;
  double longest_s = 0;
  for (const SearchProgress& one : searches) {
    const double own_s = one.has_finalist ? 2 * one.times.step_s() + 1 : 0;
    spent_s += one.times.spent_s;
    total_s += own_s;
    longest_s = std::max(longest_s, own_s);
  }
  const double overlap = std::max(spent_s / (elapsed_s + 1), 1.0);
  return std::max(total_s / overlap, longest_s);
}

// What the target may still gain, for each second that it has had. A target that has had none comes
// first, and then one that can try another's constants.
double priority_of(const SearchProgress& one) {
  if (one.times.steps == 0) return 1e6 * one.share;
  if (one.borrows_next) return 1e3 * one.share;
  return one.share * one.hope / (one.times.spent_s + 0.1);
}

}  // namespace

NextStep::NextStep(std::vector<SearchProgress> searches, double elapsed_s, double left_s)
    : searches_(std::move(searches)),
      left_for_steps_s_(left_s - std::clamp(kShareOfFinalists * (elapsed_s + left_s), 0.0,
                                            time_for_finalists_s(searches_, elapsed_s))) {}

double NextStep::expected_s(const SearchProgress& one) const {
  if (one.times.steps > 0) return one.borrows_next ? one.times.first_batch_s : one.times.step_s();
  // While no finalist waits for its checks, a step that is cut short loses nothing.
  if (std::ranges::none_of(searches_, &SearchProgress::has_finalist)) return 0;
  double total_s = 0;
  double count = 0;
  for (const SearchProgress& other : searches_) {
    total_s += other.times.first_step_s;
    count += other.times.steps > 0 ? 1 : 0;
  }
  return total_s / std::max(count, 1.0);
}

bool NextStep::allows(size_t search) const {
  const SearchProgress& one = searches_[search];
  return one.can_step &&
         (expected_s(one) <= left_for_steps_s_ || (search == 0 && one.times.steps < kLeastSteps));
}

std::optional<size_t> NextStep::best() const {
  std::optional<size_t> best;
  for (size_t i = 0; i < searches_.size(); ++i)
    if (allows(i) && (!best || priority_of(searches_[i]) > priority_of(searches_[*best]))) best = i;
  return best;
}

}  // namespace vkr
