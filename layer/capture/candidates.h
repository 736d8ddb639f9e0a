// Decides which dispatches get copies. Occurrences are counted at submission, but the copy commands
// must be recorded before that. So the layer records copies for every candidate: each dispatch that
// may turn out to be the selected one, within a budget of staging memory.
#pragma once

#include <map>
#include <memory>

#include "layer/capture/dispatch_copies.h"
#include "layer/capture/nan_filter.h"
#include "layer/capture/plan_cache.h"
#include "layer/gpu/readback_thread.h"

namespace vkr::layer {

// A dispatch that was just added to a recording, and what its copies need from the device.
struct RecordedDispatch {
  Shape& shape;
  const Grid& grid;
  const OwnDispatch* replaced;  // Null unless a replacement runs. See Settings::captures_many().
  PlanCache& plans;
  StagingPool& pool;
  NanFilter& nan_filter;
  ReadbackThread& readbacks;
};

// Says how many steps of the sequence that is being captured have not been submitted yet.
void expect_steps(uint32_t family, uint32_t count);

// The candidates of one command buffer.
class CaptureCandidates {
 public:
  CaptureCandidates() = default;
  CaptureCandidates(const CaptureCandidates&) = delete;
  CaptureCandidates& operator=(const CaptureCandidates&) = delete;
  ~CaptureCandidates() { reset(); }

  void reset();
  // Considers the dispatch that was just added to `recording`. Returns the copies to record before
  // and after it, or null if it gets none.
  const DispatchCopies* consider(Device& device, const Recording& recording,
                                 const RecordedDispatch& dispatch);
  // Adds those of a secondary command buffer, whose commands start at index `first_command` of this
  // command buffer's recording.
  void execute(CaptureCandidates& secondary, size_t first_command);
  void note_submission();

  // `command` is an index into Recording::commands(). Returns null if that has no copies.
  std::shared_ptr<DispatchCopies> copies_of(size_t command) const;
  bool contains(const DispatchCopies& copies) const;
  bool has_copies_that_are_read() const;

 private:
  // How likely a matching dispatch is to be one of the wanted occurrences.
  enum class Likelihood {
    kNone,
    // It is one only if command buffers that are not recorded yet are submitted before it.
    kUnlikely,
    // It is one if those recorded so far are submitted out of order, repeatedly or not at all.
    kPossible,
    // It is one if command buffers are submitted once each, in the order of recording.
    kExpected,
  };

  // Removes this command buffer's matches from OccurrenceCounter::unsubmitted. Only the first call
  // after a reset has an effect.
  void withdraw_unsubmitted();
  void forget_submissions();
  Likelihood count_match(OccurrenceCounter& counter, bool one_time_submit);
  // `as_first` is the likelihood that the dispatch starts the sequence.
  Likelihood count_step(Likelihood as_first, const OccurrenceCounter& counter,
                        const Recording& recording);
  std::shared_ptr<DispatchCopies> make_copies(Device& device, const Recording& recording,
                                              const RecordedDispatch& dispatch,
                                              Likelihood likelihood, bool may_match);

  std::map<size_t, std::shared_ptr<DispatchCopies>> copies_;
  std::map<OccurrenceCounter*, uint64_t> matches_;
  // If a sequence may start in this command buffer, how many of its steps are not recorded yet.
  std::optional<uint32_t> steps_left_;
  // Atomic because several threads may submit a SIMULTANEOUS_USE command buffer at once.
  std::atomic<bool> unsubmitted_ = true;
  std::atomic<uint32_t> submissions_ = 0;
  std::map<OccurrenceCounter*, uint64_t> reusable_bytes_;  // Of the copies, if it is not one-time.
};

}  // namespace vkr::layer
