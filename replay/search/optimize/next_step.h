// Chooses the search of `optimize` that takes the next step, from what the searches have taken and
// found so far.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace vkr {

// How long the steps of one search have taken.
struct StepTimes {
  size_t steps = 0;
  double spent_s = 0;        // On the batches of all steps.
  double first_batch_s = 0;  // Of which the driver was compiling for `compiling_s`.
  double compiling_s = 0;
  // The whole first step, which also replays the captured shader, without the driver's compiling.
  double first_step_s = 0;

  double step_s() const { return steps == 0 ? 0 : spent_s / static_cast<double>(steps); }
};

struct SearchProgress {
  StepTimes times;
  double share = 0;  // Of the application's GPU time.
  double hope = 1;   // The share of its time that the target may still lose.
  bool can_step = true;
  bool borrows_next = false;  // Its next step only tries what has done well on other targets.
  bool has_finalist = false;
};

// The checks of the finalists get up to this share of the time for replay.
constexpr double kShareOfFinalists = 0.4;

class NextStep {
 public:
  // The costliest search is first. The searches have run for `elapsed_s`, and they and the checks
  // of their finalists should end within `left_s`.
  NextStep(std::vector<SearchProgress> searches, double elapsed_s, double left_s);

  // Whether that search can take a step and leave enough time for the checks.
  bool allows(size_t search) const;
  // The one that may gain most of those that are allowed.
  std::optional<size_t> best() const;

 private:
  double expected_s(const SearchProgress& one) const;

  std::vector<SearchProgress> searches_;
  double left_for_steps_s_;
};

}  // namespace vkr
