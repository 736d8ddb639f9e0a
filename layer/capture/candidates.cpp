#include "layer/capture/candidates.h"

#include <algorithm>
#include <thread>

#include "common/os/deadline.h"
#include "layer/base/settings.h"
#include "layer/state/device.h"

namespace vkr::layer {
namespace {

// A match that is further than this from a wanted occurrence is not worth its copies.
constexpr uint64_t kMaxUnlikelyDistance = 8;

// What is known, while commands are recorded, of the sequence that VKREPLAY_COUNT asks for.
struct SequenceForecast {
  std::mutex mutex;
  bool may_have_started = false;
  bool is_complete = false;
  // So many of the next dispatches for that queue family are expected to be its steps.
  uint32_t family = 0;
  uint32_t steps = 0;
};

SequenceForecast& forecast() {
  static auto* const value = new SequenceForecast();
  return *value;
}

// Staging memory becomes free as earlier dispatches are examined, so a search waits for that.
// Returns the first result of `take` that is not empty, or the last.
template <typename Take>
auto take_when_free(ReadbackThread& readbacks, const Take& take) {
  // The GPU may be waiting for this thread. One long wait shows that.
  static std::atomic<bool> is_waiting_futile = false;
  for (Deadline patience(10);;) {
    const bool may_become_free = readbacks.has_pending_callbacks() && !is_waiting_futile;
    if (auto taken = take(); taken || !may_become_free) return taken;
    is_waiting_futile = patience.passed();
    const Deadline brief(0.1);
    readbacks.wait_for_callbacks();
    if (brief.passed()) patience = Deadline(10);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace

void expect_steps(uint32_t family, uint32_t count) {
  const std::lock_guard lock(forecast().mutex);
  forecast().is_complete = count == 0;
  forecast().family = family;
  forecast().steps = count;
}

void CaptureCandidates::note_submission() {
  withdraw_unsubmitted();
  if (++submissions_ > 1)
    for (const auto& [counter, count] : matches_) counter->was_submitted_again = true;
}

void CaptureCandidates::forget_submissions() {
  if (submissions_.exchange(0) == 1)
    for (const auto& [counter, size_bytes] : reusable_bytes_)
      counter->bytes_copied_once += size_bytes;
  reusable_bytes_.clear();
}

void CaptureCandidates::reset() {
  withdraw_unsubmitted();
  unsubmitted_ = true;
  copies_.clear();
  forget_submissions();
  steps_left_.reset();
  matches_.clear();
}

CaptureCandidates::Likelihood CaptureCandidates::count_match(OccurrenceCounter& counter,
                                                             bool one_time_submit) {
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
  // Many applications submit each command buffer once, and do not say so. The layer stops paying
  // for that doubt.
  const bool may_repeat =
      !one_time_submit &&
      (counter.was_submitted_again || counter.bytes_copied_once < settings().staging_budget_bytes);
  if (in_order > wanted || may_repeat) return Likelihood::kPossible;
  return wanted - in_order <= kMaxUnlikelyDistance ? Likelihood::kUnlikely : Likelihood::kNone;
}

CaptureCandidates::Likelihood CaptureCandidates::count_step(Likelihood as_first,
                                                            const OccurrenceCounter& counter,
                                                            const Recording& recording) {
  SequenceForecast& sequence = forecast();
  const std::lock_guard lock(sequence.mutex);
  if (sequence.is_complete) return Likelihood::kNone;
  if (as_first == Likelihood::kExpected) {
    sequence.family = recording.family();
    sequence.steps = settings().count;
  }
  if (as_first >= Likelihood::kPossible) {
    sequence.may_have_started = true;
    steps_left_ = settings().count;
  }
  if (steps_left_ == 0U && recording.one_time()) return as_first;
  if (steps_left_ > 0U) --*steps_left_;
  if (sequence.steps > 0 && sequence.family == recording.family()) {
    --sequence.steps;
    return Likelihood::kExpected;
  }
  if (sequence.may_have_started || !recording.one_time()) return Likelihood::kPossible;
  // This command buffer may be submitted after one that is recorded later.
  const bool is_near =
      counter.submitted + counter.unsubmitted + kMaxUnlikelyDistance >= counter.wanted[0];
  return is_near ? Likelihood::kUnlikely : as_first;
}

const DispatchCopies* CaptureCandidates::consider(Device& device, const Recording& recording,
                                                  const RecordedDispatch& dispatch) {
  if (!settings().captures()) return nullptr;
  Shape& shape = dispatch.shape;
  const bool may_match = shape.matches_shader_and_grid &&
                         (shape.matches_name || any_label_matches(recording.open_labels()) ||
                          device.matching_queue_labels != 0);
  Likelihood likelihood = Likelihood::kNone;
  // Any dispatch may be the earlier one of a hazard.
  if (may_match || settings().traces())
    likelihood = settings().watches() ? Likelihood::kPossible
                                      : count_match(*shape.counter, recording.one_time());
  if (settings().count > 1) likelihood = count_step(likelihood, *shape.counter, recording);
  if (likelihood == Likelihood::kNone) return nullptr;
  std::shared_ptr<DispatchCopies> copies;
  try {
    copies = make_copies(device, recording, dispatch, likelihood, may_match);
    if (copies && may_match && !settings().watches() && !recording.one_time())
      reusable_bytes_[&*shape.counter] += copies->plan().cost_bytes();
  } catch (const Error& error) {
    // The error is reported only if this dispatch turns out to be selected.
    copies = std::make_shared<DispatchCopies>(device, error.what());
  }
  if (copies) copies_[recording.commands().size() - 1] = copies;
  return copies.get();
}

std::shared_ptr<DispatchCopies> CaptureCandidates::make_copies(Device& device,
                                                               const Recording& recording,
                                                               const RecordedDispatch& dispatch,
                                                               Likelihood likelihood,
                                                               bool may_match) {
  const auto make_plan = [&](bool is_light) {
    return dispatch.plans.plan(device, recording, dispatch.grid, dispatch.replaced, is_light);
  };
  const auto left_out = [&] {
    return may_match ? std::make_shared<DispatchCopies>(device, "") : nullptr;
  };
  if (settings().watches() &&
      (settings().validates() || (recording.one_time() && is_skipped(UINT64_MAX)) ||
       (settings().watch->captures == Watch::Captures::kReplaced && dispatch.replaced == nullptr)))
    return left_out();
  std::shared_ptr<const CapturePlan> plan = make_plan(settings().watches());
  const CopyChoice choice =
      settings().watches() ? choose_copies(dispatch.shape, *plan, may_match) : CopyChoice();
  if (choice.kind == CopyChoice::kNothing) return left_out();
  if (settings().watches() && choice.kind != CopyChoice::kLight) plan = make_plan(false);
  std::unique_ptr<StagingReservation> reservation;
  if (settings().watches()) {
    reservation = take_when_free(dispatch.readbacks, [&] {
      return reserve_staging(plan->cost_bytes(), settings().staging_budget_bytes, true);
    });
    if (!reservation)
      throw Error::could_not(
          "the copies for its command buffer did not fit in VKREPLAY_STAGING_MB");
  } else if (likelihood != Likelihood::kExpected) {
    const bool possible = likelihood == Likelihood::kPossible;
    reservation = reserve_staging(plan->cost_bytes(),
                                  settings().staging_budget_bytes / (possible ? 1 : 32), possible);
    if (!reservation) return nullptr;
  }
  const auto make_staging = [&] {
    if (choice.kind == CopyChoice::kLight && !recording.simultaneous() &&
        NanFilter::can_filter(*plan))
      if (std::optional<Staging> filtered = take_when_free(
              dispatch.readbacks, [&] { return dispatch.nan_filter.make_staging(*plan); }))
        return std::move(*filtered);
    return Staging(device, plan->snapshot.slot_sizes(),
                   settings().captures_many() ? &dispatch.pool : nullptr);
  };
  Staging staging = make_staging();
  return std::make_shared<DispatchCopies>(device, std::move(plan), std::move(reservation),
                                          recording, std::move(staging), choice);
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
