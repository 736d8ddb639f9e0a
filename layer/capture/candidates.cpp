#include "layer/capture/candidates.h"

#include <algorithm>

#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {

void CaptureCandidates::reset() {
  withdraw_unsubmitted();
  unsubmitted_ = true;
  copies_.clear();
  matches_.clear();
}

CaptureCandidates::Likelihood CaptureCandidates::count_match(OccurrenceCounter& counter,
                                                             bool one_time_submit) {
  // A match that is further than this from a wanted occurrence is not worth its copies.
  constexpr uint64_t kMaxUnlikelyDistance = 8;
  const uint64_t submitted = counter.submitted;
  if (submitted > counter.wanted.back()) return Likelihood::kNone;
  // The match's occurrence if this command buffer is submitted next, and if all are submitted in
  // the order of recording.
  const uint64_t earliest = submitted + matches_[&counter]++;
  const uint64_t in_order = submitted + counter.unsubmitted++;
  const auto next = std::ranges::lower_bound(counter.wanted, earliest);
  if (next == counter.wanted.end()) return Likelihood::kNone;
  const uint64_t wanted = *next;
  if (std::ranges::binary_search(counter.wanted, in_order)) return Likelihood::kExpected;
  if (in_order > wanted || !one_time_submit) return Likelihood::kPossible;
  return wanted - in_order <= kMaxUnlikelyDistance ? Likelihood::kUnlikely : Likelihood::kNone;
}

const DispatchCopies* CaptureCandidates::consider(Device& device, const Recording& recording,
                                                  Shape& shape, const Grid& grid) {
  if (!settings().captures() || !shape.matches_shader_and_grid) return nullptr;
  if (!shape.matches_name && !any_label_matches(recording.open_labels()) &&
      device.matching_queue_labels == 0)
    return nullptr;
  const Likelihood likelihood = count_match(*shape.counter, recording.one_time());
  if (likelihood == Likelihood::kNone) return nullptr;
  std::shared_ptr<DispatchCopies> copies;
  try {
    CapturePlan plan = plan_capture(device, recording, grid);
    std::unique_ptr<StagingReservation> reservation;
    if (likelihood != Likelihood::kExpected) {
      const bool possible = likelihood == Likelihood::kPossible;
      reservation = reserve_staging(
          plan.cost_bytes(), settings().staging_budget_bytes / (possible ? 1 : 32), possible);
      if (!reservation) return nullptr;
    }
    copies = std::make_shared<DispatchCopies>(device, std::move(plan), std::move(reservation),
                                              recording.simultaneous());
  } catch (const Error& error) {
    // The error is reported only if this dispatch turns out to be selected.
    copies = std::make_shared<DispatchCopies>(device, error.what());
  }
  copies_[recording.commands().size() - 1] = copies;
  return copies.get();
}

void CaptureCandidates::execute(CaptureCandidates& secondary, size_t first_command) {
  for (const auto& [command, copies] : secondary.copies_) copies_[first_command + command] = copies;
  secondary.withdraw_unsubmitted();
  for (const auto& [counter, count] : secondary.matches_) {
    matches_[counter] += count;
    counter->unsubmitted += count;
  }
}

void CaptureCandidates::withdraw_unsubmitted() {
  if (!unsubmitted_.exchange(false)) return;
  for (const auto& [counter, count] : matches_) counter->unsubmitted -= count;
}

std::shared_ptr<DispatchCopies> CaptureCandidates::copies_of(size_t command) const {
  const auto found = copies_.find(command);
  return found != copies_.end() ? found->second : nullptr;
}

bool CaptureCandidates::has_copies_that_are_read() const {
  return std::ranges::any_of(copies_,
                             [](const auto& entry) { return entry.second->is_read.load(); });
}

bool CaptureCandidates::contains(const DispatchCopies& copies) const {
  return std::ranges::any_of(copies_,
                             [&](const auto& entry) { return entry.second.get() == &copies; });
}

}  // namespace vkr::layer
